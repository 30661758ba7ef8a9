"""What a description asks for: a tag, or else the thesaurus's, a track's name, or a sound."""

import re
from collections.abc import Callable, Mapping

from annotation.models import Collection
from annotation.vocabulary.thesaurus import thesaurus_of
from jobs.errors import InputError
from modeling.search.names import FIELDS, Name, load_names
from modeling.search.query import (
    Query,
    Taken,
    Term,
    candidate_phrases,
    is_filler,
    parse_query,
    printable,
)

_LookUp = Callable[[set[str]], dict[str, Term]]
_NAMING = re.compile(
    rf"""(?<![^\s,;])(-|(?:no|not|without)\s+)?({"|".join(FIELDS)}|sound):"""
    r"""\s*(["“][^"”]*["”]?|[^\s,;]+)""",
    re.IGNORECASE,
)
_MOST_SOUNDS = 8


def understand(
    text: str, collection: Collection, look_up: _LookUp, hears: Callable[[], bool]
) -> Query:
    """`look_up` gives the term of each phrase that is a tag. `hears`: search by sound is on."""

    def counts(match: re.Match[str]) -> bool:
        return match[2].lower() != "sound" or hears()

    keyer, rest = collection.keyer, _NAMING.sub(lambda each: "," if counts(each) else each[0], text)
    candidate_phrases(text, keyer)  # It refuses one that is too long.
    phrases = candidate_phrases(rest, keyer)
    tags = look_up(phrases)
    query = parse_query(rest, tags, keyer)
    if query.unknown:
        meanings = _meanings(phrases, tags, collection, look_up)
        if hears():
            meanings = _better_than_sound(meanings, query)
        # Each stands in the vocabulary as a term of its own, so that "no" reaches it too.
        stand_ins = {phrase: Term(phrase, "", None, None) for phrase in meanings}
        query = _expand(parse_query(rest, tags | stand_ins, keyer), meanings)
        if hears():
            query.sounds, query.unknown = query.rest, []
    for match in filter(counts, _NAMING.finditer(text)):
        negation, field, words = match.groups()
        bare = " ".join(printable(words).strip('"“”').split())
        if field.lower() == "sound" and bare:
            query.sounds.append((bare, not negation))
        elif name := load_names(collection).find(bare, field=field.lower()):
            query.names.append((name, not negation))
        else:
            query.unknown.append(f"{field}:{words}")
    query.sounds = list(dict.fromkeys(query.sounds))
    if len(query.sounds) > _MOST_SOUNDS:
        raise InputError(f"A description can match at most {_MOST_SOUNDS} phrases by sound.")
    return query


def _better_than_sound(meanings: dict[str, Taken | Name], query: Query) -> dict[str, Taken | Name]:
    """A broader tag is not, and neither is a title that has one word of "rain on a tin roof"."""
    in_phrases = {word for words, _ in query.rest if " " in words for word in words.split()}

    def is_better(phrase: str, meaning: Taken | Name) -> bool:
        if isinstance(meaning, Taken):
            return meaning.relation != "broader"
        return phrase not in in_phrases or meaning.found[0][0] == "artist"

    return {phrase: meaning for phrase, meaning in meanings.items() if is_better(phrase, meaning)}


def _meanings(
    phrases: set[str], tags: Mapping[str, Term], collection: Collection, look_up: _LookUp
) -> dict[str, Taken | Name]:
    thesaurus, names = thesaurus_of(collection), load_names(collection)
    related = {
        phrase: thesaurus.related(phrase)
        for phrase in phrases - tags.keys()
        if not all(word in tags or is_filler(word, collection.keyer) for word in phrase.split())
    }
    terms = look_up({word for tiers in related.values() for _, words in tiers for word in words})
    meanings: dict[str, Taken | Name] = {}
    for phrase, tiers in related.items():
        for relation, words in tiers:
            if found := tuple(dict.fromkeys(terms[word] for word in words if word in terms)):
                meanings[phrase] = Taken(phrase, relation, found)
                break
        else:
            if name := names.find(phrase, whole=" " in phrase):
                meanings[phrase] = name
    return meanings


def _expand(parsed: Query, meanings: Mapping[str, Taken | Name]) -> Query:
    query = Query(unknown=parsed.unknown, rest=parsed.rest)
    for terms, into in ((parsed.unwanted, query.unwanted), (parsed.wanted, query.wanted)):
        wanted = into is query.wanted
        for term in terms:
            meaning = None if term.key else meanings.get(term.label)
            if isinstance(meaning, Name):
                query.names.append((meaning, wanted))
            elif meaning and meaning.relation == "broader" and not wanted:
                query.unknown.append(meaning.words)  # "No violin" must not rule out a cello.
            else:
                found = meaning.terms if meaning else (term,)
                found = tuple(each for each in found if not (wanted and each in query.unwanted))
                into += [each for each in found if each not in into]
                if meaning and found:
                    query.taken.append(meaning._replace(terms=found))
    return query
