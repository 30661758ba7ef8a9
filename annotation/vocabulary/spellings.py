"""From typed text to the rows that triples point to."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, Sum, Value
from django.db.models.functions import Greatest, Replace

from annotation.locking import at_commit
from annotation.models import Answer, Collection, Spelling, Tag, Triple
from annotation.statements import insert, prepared, prepared_update
from jobs.chunking import chunks
from jobs.portable import Bytewise

# PostgreSQL cannot index much more. The answer itself keeps all that was typed.
_LONGEST = 300
_TEXTS_AT_ONCE = 500


def use_spellings(
    collection: Collection, texts: Iterable[str], *, verbatim: bool = False
) -> list[Spelling]:
    """Count one use of each distinct text, creating its spelling and tag where they are new.

    Text with no canonical form, such as `???`, has no spelling. Hold the collection's lock, and
    read the collection under it.
    """
    texts = (text[:_LONGEST] for text in texts)
    keys = {
        text: key
        for text in texts
        if (key := text if verbatim else collection.keyer.canonical(text))
    }
    if not keys:
        return []
    siblings: dict[str, dict[str, Spelling]] = {key: {} for key in keys.values()}
    for spelling in _spellings_of(collection.pk, list(siblings)):
        siblings[spelling.key][spelling.text] = spelling
    for text, key in keys.items():
        if text not in siblings[key]:
            siblings[key][text] = _create(collection, text, key, siblings[key].values())
    spellings = [siblings[key][text] for text, key in keys.items()]
    _count_use(spellings)
    return spellings


def use_options(
    collection: Collection, texts: Iterable[str], *, offered: Iterable[str]
) -> list[Spelling]:
    """As `use_spellings`, for tags that were picked from those `offered` rather than typed.

    An option is the tag that already goes by its name, or else joins the typed forms of its word.
    Options that would become one tag that way, such as `C` and `C#`, are kept as they stand.
    """
    if not (texts := list(dict.fromkeys(texts))):
        return []
    known = find_spellings(collection, texts)
    spellings = list({spelling.pk: spelling for spelling in known.values()}.values())
    _count_use(spellings)
    if new := [text for text in texts if text not in known]:
        apart = indistinct(collection, offered).intersection(new)
        spellings += use_spellings(collection, [text for text in new if text not in apart])
        spellings += use_spellings(collection, sorted(apart), verbatim=True)
    return spellings


def indistinct(collection: Collection, options: Iterable[str]) -> set[str]:
    """The options that have no canonical form, or share one."""
    keys = {text: collection.keyer.canonical(text) for text in options}
    sharing = Counter(keys.values())
    return {text for text, key in keys.items() if not key or sharing[key] > 1}


def find_spellings(collection: Collection, texts: Iterable[str]) -> dict[str, Spelling]:
    """For each text that names a tag, as a typed form or as a person's label, a spelling of it."""
    found: dict[str, Spelling] = {}
    for part in chunks(dict.fromkeys(texts), _TEXTS_AT_ONCE):
        found |= {each.text: each for each in _typed_as(collection.pk, list(part))}
        if missing := [text for text in part if text not in found]:
            found |= {each.tag.label: each for each in _named(collection.pk, missing)}
    return found


def relabel(tag: Tag) -> None:
    """Show a tag as its commonest typed form, unless a person has named it."""
    commonest = next(iter(_commonest_form(tag.pk)), None)
    if commonest and not tag.renamed and commonest != tag.label:
        tag.label = commonest
        tag.save(update_fields=["label"])


def choose_sibling(text: str, siblings: Iterable[Spelling]) -> Spelling | None:
    """Of the spellings with a new form's key, the one whose tag it joins.

    That is the oldest, unless one differs in letter case alone: it may have been split off.
    """
    return min(siblings, key=lambda s: (s.text.casefold() != text.casefold(), s.pk), default=None)


def count_uses(answers: QuerySet[Answer], sign: int) -> None:
    """Add these answers to their spellings' counts, or with -1 take them off."""
    triples = Triple.objects.filter(answer__in=answers)
    for pk, count in triples.values_list("spelling").annotate(Sum("count")):
        Spelling.objects.filter(pk=pk).update(uses=Greatest(F("uses") + sign * count, 0))
    for tag in Tag.objects.filter(pk__in=triples.values("spelling__tag")):
        relabel(tag)


def release_spellings(answers: QuerySet[Answer]) -> None:
    """Delete these answers' triples, and every trace of the forms that nobody else typed."""
    triples = Triple.objects.filter(answer__in=answers)
    # An import's uses count only while it is published.
    counted = Q(answer__batch=None) | Q(answer__batch__published=True)
    uses = dict(triples.values_list("spelling").annotate(n=Sum("count", filter=counted, default=0)))
    triples.delete()
    for pk, count in uses.items():
        spelling = Spelling.objects.select_related("tag", "collection").get(pk=pk)
        if spelling.triples.exists():
            spelling.uses = max(spelling.uses - count, 0)
            spelling.save(update_fields=["uses"])
            relabel(spelling.tag)
        else:
            _forget(spelling)


def drop_unused(collection: Collection, spelling_ids: Iterable[int]) -> None:
    """Delete those that no triple has, unless a merge, split, renaming or hiding rests on them.

    Such a change must still hold when the form comes back, with another import or answer.
    """
    used = Triple.objects.filter(spelling=OuterRef("pk"))
    changes = collection.tag_changes.filter(undone=False).values_list("before", flat=True)
    for part in chunks(spelling_ids, _TEXTS_AT_ONCE):
        unused = dict(Spelling.objects.filter(~Exists(used), pk__in=part).values_list("pk", "tag"))
        if unused:  # `changes` is read once, and only if it is needed.
            tidied = {pk for before in changes for pk, *_ in before["tags"]}
            Spelling.objects.filter(pk__in=[s for s in unused if unused[s] not in tidied]).delete()
            Tag.objects.filter(pk__in=set(unused.values()), spellings=None).delete()


def _count_use(spellings: list[Spelling]) -> None:
    if spellings:
        at_commit(_add_uses, tuple(each.pk for each in spellings), amounts=[1])
        at_commit(_relabel_all, tuple(each.tag_id for each in spellings))


def _forget(spelling: Spelling) -> None:
    collection, quoted = spelling.collection, f"“{spelling.text}”"
    spelling.delete()
    relabel(spelling.tag)
    # A merge may have left an empty tag that still bears this name.
    own = Q(pk=spelling.tag_id) | Q(label=spelling.text)
    collection.tags.filter(own, spellings=None).delete()
    for records in (collection.tag_changes.all(), collection.audit.filter(action="tidied tags")):
        records.filter(text__contains=quoted).update(
            text=Replace("text", Value(quoted), Value("“…”"))
        )


def _create(collection: Collection, text: str, key: str, siblings: Iterable[Spelling]) -> Spelling:
    # A new form follows its siblings, in case their tag was merged into another.
    if sibling := choose_sibling(text, siblings):
        tag = sibling.tag
    elif found := _tag_of(collection.pk, key):
        (tag,) = found
    else:
        insert(tag := Tag(collection=collection, key=key, label=text))
    insert(spelling := Spelling(collection=collection, text=text, key=key, tag=tag))
    return spelling


@prepared
def _spellings_of(collection_id: int, keys: list[str]) -> QuerySet[Spelling]:
    return Spelling.objects.filter(collection=collection_id, key__in=keys).select_related("tag")


@prepared
def _typed_as(collection_id: int, texts: list[str]) -> QuerySet[Spelling]:
    return _newest_first(collection_id).filter(text__in=texts)


@prepared
def _named(collection_id: int, labels: list[str]) -> QuerySet[Spelling]:
    return _newest_first(collection_id).filter(tag__renamed=True, tag__label__in=labels)


def _newest_first(collection_id: int) -> QuerySet[Spelling]:
    return Spelling.objects.filter(collection=collection_id).select_related("tag").order_by("-pk")


@prepared
def _tag_of(collection_id: int, key: str) -> QuerySet[Tag]:
    return Tag.objects.filter(collection=collection_id, key=key)


def _commonest_form(tag: int | OuterRef) -> QuerySet[Spelling, str]:
    forms = Spelling.objects.filter(tag=tag).order_by("-uses", Bytewise("text"))
    return forms.values_list("text", flat=True)[:1]


@prepared_update
def _add_uses(spelling_ids: list[int], uses: int) -> tuple[QuerySet[Spelling], dict[str, Any]]:
    return Spelling.objects.filter(pk__in=spelling_ids), {"uses": F("uses") + uses}


@prepared_update
def _relabel_all(tag_ids: list[int]) -> tuple[QuerySet[Tag], dict[str, Any]]:
    commonest = Subquery(_commonest_form(OuterRef("pk")))
    tags = Tag.objects.filter(pk__in=tag_ids, renamed=False)
    return tags.exclude(label=commonest), {"label": commonest}
