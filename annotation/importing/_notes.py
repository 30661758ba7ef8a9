"""What a person should know about an import that succeeded: each may hide a mistake."""

from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from typing import Any

from annotation.tables import Table
from annotation.tables._columns import role_of
from annotation.tables._inferring import UNLABELLED

COMMONEST = 8
MOST_ROWS = 5
_LIST = " The commonest: "
_MISSING = {"NA", "N/A", "n/a", "<NA>", "#N/A", "NaN", "nan", "null", "NULL", "None", r"\N"}


def tag_columns(table: Table) -> list[str]:
    if "question" in table.roles:
        return []
    roles = zip(table.header, table.roles, strict=True)
    return [name for name, role in roles if role in ("tag", "tags", "tick")]


def tags_taken(columns: Sequence[str], commonest: Iterable[tuple[str, int]]) -> str:
    """Where the tags came from and what they are, so that a wrong column is seen at once."""
    if not columns:
        return ""
    names = [f"“{name}”" for name in columns]
    if len(names) > 200:  # Columns that do not belong stand at either end.
        names[100:-100] = [f"{len(names) - 200:,} more"]
    tags = ", ".join(f"{tag[:40]} ({times:,})" for tag, times in commonest)
    source = f"Tags were taken from the column{'s' * (len(names) > 1)} {', '.join(names)}."
    return f"{source}{_LIST}{tags}." if tags else source


def without_tags(summary: str) -> str:
    """A listener who withdraws may have typed any of them."""
    return summary.partition(_LIST)[0]


def guesses(table: Table) -> Iterator[str]:
    """The guesses that a person might want to correct."""
    yield from column_guesses(table)
    if table.kind == "tags" and "user" not in table.roles:
        yield "no column names the listener, so its tags are pooled"


def column_guesses(table: Table) -> Iterator[str]:
    unused = [name for name, role in zip(table.header, table.roles, strict=True) if not role]
    unused = [name for name in unused if table.layout.roles.get(name) != "ignore"]
    yield from table.layout.notes
    if table.is_batch:
        unused = [name for name in unused if name.lower().startswith(("answer", "input"))]
    if unused:
        yield f"ignored {', '.join(unused[:10])}{'…' * (len(unused) > 10)}"
    for n in table.columns("present") + table.columns("count"):
        if table.roles[n] == "present" or (role_of(table.header[n], "tags") or [""])[0] != "count":
            yield f"{table.header[n]} was taken to say whether a row's tag holds"
    given = {question.key for question in table.given}
    if "question" in table.roles and (guessed := table.questions.keys() - given):
        kinds = [f"{key} ({table.questions[key].meaning})" for key in sorted(guessed)]
        yield f"its questions were taken to be {', '.join(kinds[:20])}{'…' * (len(kinds) > 20)}"


def lookalike_listeners(first_rows: dict[str, int]) -> Iterator[str]:
    """It gives rows and no IDs, since the job's log outlives a withdrawal."""
    first: dict[str, int] = {}
    for user, row in first_rows.items():
        if (other := first.setdefault(user.casefold(), row)) != row:
            yield (
                f"the listeners in rows {other} and {row} differ only in letter case, "
                "and count as two"
            )
            return


def missing_values(what: str, texts: Iterable[str]) -> Iterator[str]:
    """R, pandas and databases write these for an empty cell."""
    for text in sorted(_MISSING.intersection(texts)):
        yield f"{text!r} was kept as a {what}, but it may mean that the value is missing"


def unlabelled(spellings: Container[tuple[str, str]]) -> Iterator[str]:
    if (UNLABELLED, UNLABELLED) in spellings:
        yield f"a span with no label has the tag {UNLABELLED!r}"


def unnamed_ids(ids: Collection[str]) -> Iterator[str]:
    if ids:
        yield f"{len(ids):,} of its tags' IDs got no name and were kept, such as {min(ids)!r}"


def unmatched(what: str, keys: dict[str, Any], known: int) -> Iterator[str]:
    """IDs written another way, such as 12.0 for 12, would otherwise double the clips unseen."""
    if known and (new := len(keys) - known):
        old, example = next(iter(keys)), next(reversed(keys))
        yield (
            f"added {new:,} to the {known:,} known {what}, such as {example!r} beside {old!r}; "
            "undo this import if their IDs should have matched"
        )


def whole_tracks(rows: Sequence[int]) -> Iterator[str]:
    if rows:
        listed = ", ".join(map(str, rows[:MOST_ROWS])) + "…" * (len(rows) > MOST_ROWS)
        yield f"an answer with no offset holds for its whole track (row {listed})"
