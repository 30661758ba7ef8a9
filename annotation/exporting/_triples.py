"""The table of accepted triples."""

from collections.abc import Iterator, Mapping
from typing import IO, Any

from annotation.exporting._listeners import shown_spellings
from annotation.exporting._pages import HEAD, AnswerPages, Page
from annotation.models import Collection, Triple
from annotation.tables import write_csv
from annotation.tables._writer import LINE_END, csv_parts

COLUMNS = (*HEAD, "tag", "typed", "count")


def export_triples(collection: Collection, file: IO[str], *, real_ids: bool = False) -> int:
    """Write the accepted triples as CSV, and return how many there were.

    Simulated data has one more column, `simulated`, which the importer honours. While
    answers from a rehearsal count, a last column, `rehearsal`, says which they are.
    """
    pages = AnswerPages(collection, real_ids=real_ids)
    spellings = shown_spellings(collection, real_ids=real_ids)
    written = write_csv(file, COLUMNS + pages.marks, ())
    parts = csv_parts(("tag", "typed"), [each[1:] for each in spellings.values()])
    tags = dict(zip(spellings, parts, strict=True))
    for page in pages:
        heads = dict(zip(page.heads, csv_parts(HEAD, list(page.heads.values())), strict=True))
        tails = page.tails
        ends = {marks: ",".join(("", *marks)) + LINE_END for marks in set(tails.values())}
        lines = [
            f"{heads[answer]},{tags[spelling]},{count}{ends[tails[answer]]}"
            for answer, spelling, count in _shown_triples(page, spellings)
        ]
        file.write("".join(lines))
        written += len(lines)
    return written


def triple_rows(
    collection: Collection, *, real_ids: bool = False
) -> tuple[tuple[str, ...], Iterator[tuple[Any, ...]]]:
    """The header, and a stream of rows. An answer for a whole track has no clip."""
    pages = AnswerPages(collection, real_ids=real_ids)
    spellings = shown_spellings(collection, real_ids=real_ids)
    return COLUMNS + pages.marks, _rows(pages, spellings)


def _rows(
    pages: AnswerPages, spellings: Mapping[int, tuple[int, str, str]]
) -> Iterator[tuple[Any, ...]]:
    for page in pages:
        for answer, tag, text, count in page_triples(page, spellings):
            yield (*page.heads[answer], tag, text, count, *page.tails[answer])


def page_triples(
    page: Page, spellings: Mapping[int, tuple[int, str, str]]
) -> Iterator[tuple[int, str, str, int]]:
    """Each answer's ID, with a tag's label, its typed form and its count."""
    for answer, spelling, count in _shown_triples(page, spellings):
        _, label, text = spellings[spelling]
        yield answer, label, text, count


def _shown_triples(
    page: Page, spellings: Mapping[int, tuple[int, str, str]]
) -> list[tuple[int, int, int]]:
    triples = Triple.objects.filter(page.chosen).order_by("answer", "pk")
    heads, shown = page.heads, []
    last_use: dict[int, int] = {}  # By tag, the last answer that had it.
    for triple in triples.values_list("answer", "spelling", "count"):
        answer, spelling, _ = triple
        if answer in heads and spelling in spellings:
            tag = spellings[spelling][0]
            # A listener who typed one tag in two ways used it once.
            if last_use.get(tag) != answer or not heads[answer][0]:
                last_use[tag] = answer
                shown.append(triple)
    return shown
