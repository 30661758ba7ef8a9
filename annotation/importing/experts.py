"""Tables of what is true: expert labels to learn from, or the truth to score a model against."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from annotation.audit import record_decision
from annotation.importing._catalogue import Catalogue
from annotation.importing._drafts import ClipDraft, TrackDraft
from annotation.importing._notes import column_guesses
from annotation.importing._plan import Source
from annotation.locking import locked
from annotation.models import Collection, ExpertLabels, User
from annotation.questions import NO, YES, Row, by_question
from annotation.questions.reach import reaches
from annotation.tables import Problems, RowError, Table, TagRow, read_tags
from annotation.tables._opening import open_tables
from annotation.text import counted
from jobs.errors import InputError


class Truth(NamedTuple):
    """Whether each tag is true, by clip ID and its text; and the music that was not found."""

    verdicts: dict[int, dict[str, bool]]
    strangers: list[str]
    guesses: tuple[str, ...] = ()

    @property
    def left_out(self) -> str:
        names = ", ".join(f"“{name}”" for name in self.strangers[:3])
        said = (
            f"Left out: {counted(len(self.strangers), 'ID')} that no clip or track here has, such "
            f"as {names}. A clip's ID is on its page."
        )
        return said if self.strangers else ""


def read_truth(collection: Collection, source: Source, *, skip_bad_rows: bool = False) -> Truth:
    """Read any table that an import takes. A label for a track holds for each of its clips.

    A table that only lists true tags says that its other tags are false of the clips in it. Where
    several experts are named, the majority stands, and a tie says nothing.
    """
    catalogue, strangers = Catalogue.of(collection), dict[str, None]()
    said: dict[tuple[int, str], dict[str, bool]] = defaultdict(dict)
    listing, listed, guessed = set(), set(), dict[str, None]()
    options = replace(source.options, keyer=collection.keyer)
    with closing(open_tables(Path(source.path), "tags", options=options, name=source.name)) as each:
        for table in each:
            problems = Problems(table.name)
            for row in read_tags(table, problems, verdicts=True):
                try:
                    clips = _clips(catalogue, row)
                except RowError as error:
                    problems.add(row.row, error)
                    continue
                if not clips:
                    strangers[row.clip or row.track] = None
                if row.responses is None:
                    listing |= {(clip.pk, row.user) for clip in clips}
                    listed |= {use.tag for use in row.tags}
                for clip in clips:
                    own = said[clip.pk or 0, row.user]
                    for tag, true in _verdicts(table, row, clip):
                        own[tag] = true or own.get(tag, False)
            guessed |= dict.fromkeys(f"{table.name}: {each}." for each in column_guesses(table))
            if not skip_bad_rows:
                problems.check()
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    for (pk, user), own in said.items():
        for tag, true in (
            (dict.fromkeys(listed, False) if (pk, user) in listing else {}) | own
        ).items():
            votes[pk][tag] += 1 if true else -1
    verdicts = {
        pk: {tag: n > 0 for tag, n in sorted(own.items()) if n} for pk, own in votes.items()
    }
    truth = Truth({pk: own for pk, own in verdicts.items() if own}, list(strangers), (*guessed,))
    if not truth.verdicts:
        raise InputError(f"{source} labels no clip of “{collection}”. {truth.left_out}".strip())
    return truth


def store_expert_labels(collection: Collection, truth: Truth, name: str, *, by: User | None) -> str:
    """Add to the expert labels, replacing those of the same clip and tag, and say what was done."""
    total = sum(map(len, truth.verdicts.values()))
    done = f"{total:,} expert labels for {len(truth.verdicts):,} clips"
    with locked(collection.pk):
        stored = ExpertLabels.objects.filter(clip__collection=collection)
        before, rows = dict(stored.values_list("clip", "tags")), []
        for pk in set(collection.clips.values_list("pk", flat=True)) & truth.verdicts.keys():
            anew = set(map(str.casefold, truth.verdicts[pk]))
            kept = {t: true for t, true in before.get(pk, {}).items() if t.casefold() not in anew}
            rows.append(ExpertLabels(clip_id=pk, tags=kept | truth.verdicts[pk]))
        ExpertLabels.objects.bulk_create(
            rows, 500, update_conflicts=True, update_fields=["tags"], unique_fields=["clip"]
        )
        collection.touch()
        record_decision(collection, "imported expert labels", f"{name}: {done}.", by=by)
    return " ".join([f"Stored {done}.", *truth.guesses, truth.left_out]).strip()


def remove_expert_labels(collection: Collection, *, by: User | None) -> None:
    """Those that were imported. The staff's own stay."""
    with locked(collection.pk):
        if clips := ExpertLabels.objects.filter(clip__collection=collection).delete()[0]:
            collection.touch()
            record_decision(collection, "removed expert labels", f"Of {clips:,} clips.", by=by)


def _clips(catalogue: Catalogue, row: TagRow) -> list[ClipDraft]:
    found = catalogue.place(row.clip, row.track, row.offset, row.duration)
    clips = found.clips if isinstance(found, TrackDraft) else [found]
    return [clip for clip in clips if clip.pk]


def _verdicts(table: Table, row: TagRow, clip: ClipDraft) -> Iterator[tuple[str, bool]]:
    if row.responses is None:
        yield from ((use.tag, True) for use in row.tags)
    for key, rows in by_question(row.responses or ()).items():
        for each in table.questions[key].with_noes(rows):
            if each.tag and each.text in (YES, NO):
                yield each.tag, each.text == YES and _holds_for(each, clip)


def _holds_for(span: Row, clip: ClipDraft) -> bool:
    if span.start is None or span.end is None or clip.offset is None:
        return True
    return reaches(span.start, span.end, offset=clip.offset, duration=clip.duration)
