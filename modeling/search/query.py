"""Reading a description such as "folk rock with male vocals, no drums". It needs no Django."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from rapidfuzz import fuzz

from annotation.text import NO_LANGUAGE, Keyer
from jobs.errors import InputError

if TYPE_CHECKING:
    from modeling.search.names import Name

MAX_LENGTH = 300
_LONGEST_TAG = 6  # words
_NEAR_ENOUGH = 72  # of 100, by edit distance
_TOKEN = re.compile(r"[,;]|(?<!\S)(?:-(?=\w)|non(?=-))|[^\s,;]+", re.IGNORECASE)
_NEGATIONS = frozenset({"no", "not", "non", "without", "except", "-"})
_BREAKS = frozenset({",", ";", "with", "but", "featuring", "plus"})
_FILLER = frozenset(
    re.findall(
        r"\S+",
        """a an and & any are at bit by clip clips find for from has have i in is it like looking
        lots me much music of on or nor please quite some something song songs sound sounds that
        the to too track tracks very want which""",
    )
)


class Term(NamedTuple):
    """A tag that can be searched for: a column of the model, a collection's tag, or both."""

    label: str
    key: str
    column: int | None
    tag_id: int | None


class Taken(NamedTuple):
    """Words that are no tag, and the tags that the thesaurus gives for them. Any one will do."""

    words: str
    relation: str
    terms: tuple[Term, ...]

    def __str__(self) -> str:
        tags = " or ".join(term.label for term in self.terms)
        note = {"narrower": ", which is narrower", "broader": ", which is broader"}
        return f"“{self.words}” was taken as {tags}{note.get(self.relation, '')}."


@dataclass
class Query:
    wanted: list[Term] = field(default_factory=list)
    unwanted: list[Term] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    #: Their terms are among the wanted or unwanted ones.
    taken: list[Taken] = field(default_factory=list)
    #: Artists, albums and titles, each with whether it is wanted.
    names: list[tuple["Name", bool]] = field(default_factory=list)
    #: The unknown words again, as the phrases in which they stand, each with whether it is wanted.
    rest: list[tuple[str, bool]] = field(default_factory=list)
    #: The phrases that are matched to the sound itself, where a collection can do that.
    sounds: list[tuple[str, bool]] = field(default_factory=list)

    @property
    def readings(self) -> dict[str, list[dict[str, object]]]:
        """What was taken for what, as JSON."""
        return {
            "taken": [
                {"words": words, "relation": relation, "tags": [term.label for term in terms]}
                for words, relation, terms in self.taken
            ],
            "names": [
                {"words": name.words, "wanted": wanted, "matches": str(name)}
                for name, wanted in self.names
            ],
            "sounds": [{"words": words, "wanted": wanted} for words, wanted in self.sounds],
        }

    @property
    def demands(self) -> list[tuple[Term, ...]]:
        """The wanted terms, in groups of which a clip needs only one."""
        groups = [each.terms for each in self.taken if each.terms[0] in self.wanted]
        grouped = {term for group in groups for term in group}
        return list(dict.fromkeys(groups + [(t,) for t in self.wanted if t not in grouped]))

    @property
    def terms(self) -> list[Term]:
        return self.wanted + self.unwanted


def candidate_phrases(text: str, keyer: Keyer = NO_LANGUAGE) -> set[str]:
    """Every phrase that `parse_query` may look up, so that they can be fetched together."""
    words = _tokens(text, keyer)
    return {keys[0] for at in range(len(words)) for _, keys in _phrases(words, at, keyer)}


def parse_query(text: str, vocabulary: Mapping[str, Term], keyer: Keyer = NO_LANGUAGE) -> Query:
    """Find the longest tags from left to right. `vocabulary` maps phrases, or keys, to terms.

    "no", "not" and a leading hyphen rule out the next tag and any joined to it by "or"; "without"
    reaches over "and" too. A tag such as "no vocals" is used only if "vocals" is not one.
    """
    words, query = _tokens(text, keyer), Query()
    at, negation, last_negation = 0, "", ""
    start = None  # Of the phrase of unknown words that is being read.
    while at < len(words):
        word = _in_english(words[at], keyer)
        length, term = _longest(words, at, vocabulary, keyer)
        if word == "-" and term:  # A negative number.
            word = ""
        if word in _NEGATIONS and (
            term is None or _longest(words, at + 1, vocabulary, keyer)[0] >= length - 1 > 0
        ):
            negation, length, start = word, 1, None
        elif term and (length > 1 or word not in _FILLER | _BREAKS):
            _add(query.unwanted if negation else query.wanted, term)
            last_negation, negation, start = negation, "", None
        elif word in _BREAKS:
            negation, last_negation, start = "", "", None
        elif word in ("or", "nor") or (word == "and" and last_negation == "without"):
            negation = negation or last_negation
            start = None if negation else start
        elif keyer.fold(word) not in _FILLER | keyer.fillers and keyer.canonical(word):
            _add(query.unknown, words[at])
            if start is None:
                start = at
            else:
                query.rest.pop()
            query.rest.append((" ".join(words[start : at + 1]), not negation))
            last_negation = negation
        if word == "and" and last_negation != "without":
            negation, start = "", None if negation else start
        at += max(length, 1)
    query.wanted = [term for term in query.wanted if term not in query.unwanted]
    return query


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def is_filler(word: str, keyer: Keyer) -> bool:
    return keyer.fold(word) in _FILLER | _BREAKS | keyer.fillers


def suggest(
    word: str, labels: Iterable[str], *, limit: int = 4, keyer: Keyer = NO_LANGUAGE
) -> list[str]:
    """The tags that hold `word`, then those that are spelled nearly like it."""
    stem, folded = set(keyer.stems(word)), word.casefold()

    def nearness(label: str) -> float:
        if stem <= set(keyer.stems(label)):
            return 101
        return max(
            fuzz.ratio(folded, part) for part in [label.casefold(), *label.casefold().split()]
        )

    scored = [(nearness(label), label) for label in dict.fromkeys(labels)]
    scored.sort(key=lambda pair: -pair[0])
    return [label for score, label in scored[:limit] if score >= _NEAR_ENOUGH]


def _tokens(text: str, keyer: Keyer) -> list[str]:
    if len(text) > MAX_LENGTH:
        raise InputError(f"A description takes at most {MAX_LENGTH} characters.")
    return _TOKEN.findall(",".join(keyer.split_tags(printable(text))))


def _in_english(word: str, keyer: Keyer) -> str:
    """The word in lower case, or English's for one that rules out or joins tags."""
    if (folded := keyer.fold(word)) in keyer.negations:
        return "no"
    return "with" if folded in keyer.joiners else word.casefold()


def _phrases(words: list[str], start: int, keyer: Keyer) -> list[tuple[int, tuple[str, ...]]]:
    """The length of each phrase that starts there, longest first, and the keys it may have."""
    found: list[tuple[int, tuple[str, ...]]] = []
    if words[start] == "-":
        signed = "".join(words[start : start + 2])
        key = keyer.canonical(signed)
        return [(2, (signed, key))] if key.startswith("-") else []
    for end in range(start + 1, min(start + _LONGEST_TAG, len(words)) + 1):
        if words[end - 1] in (",", ";", "-"):
            break
        phrase = " ".join(words[start:end])
        found.append((end - start, (phrase, phrase.casefold(), keyer.canonical(phrase))))
    return found[::-1]


def _longest(
    words: list[str], at: int, vocabulary: Mapping[str, Term], keyer: Keyer
) -> tuple[int, Term | None]:
    for length, keys in _phrases(words, at, keyer):
        for key in keys:
            if key and key in vocabulary:
                return length, vocabulary[key]
    return 0, None


def _add(items: list, item: object) -> None:
    if item not in items:
        items.append(item)
