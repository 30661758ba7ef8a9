"""The one importer: check every row, write under a batch, and publish with one update."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from django.db import DatabaseError

from annotation.audit import record_decision
from annotation.importing._bulk import add_to, tuned_for_bulk
from annotation.importing._lease import BatchLease, LeaseLostError
from annotation.importing._plan import Plan, Source
from annotation.importing._store_answers import AnswerWriter
from annotation.importing._store_catalogue import CatalogueWriter, retire_stand_ins
from annotation.importing._undo import discard
from annotation.importing._withdrawals import Roll
from annotation.models import Collection, ImportBatch, Spelling, Tag, User
from annotation.tables import MergeRow
from annotation.tables._files import members
from annotation.text import counted
from annotation.vocabulary import merge_tags, rename_tag
from annotation.vocabulary.identity import find_tag
from jobs.errors import InputError
from jobs.garbage import rare_collections
from jobs.reporting import Report, part, part_of

# A catalogue comes first, so that the other files find its clips. Merges may name the tags' IDs.
_ORDER = ("clips", "merges", "tags", "features")


@dataclass(frozen=True, kw_only=True)
class ImportResult:
    """What an import added. `batch` is None if it changed nothing."""

    batch: int | None = None
    triples: int = 0
    answers: int = 0
    #: The rows of answers to questions: each yes, no, number, caption or span.
    responses: int = 0
    #: Of those answers, the ones that the file marks as rejected.
    rejected: int = 0
    listeners: int = 0
    clips: int = 0
    tracks: int = 0
    features: int = 0
    merges: int = 0
    #: Clips and tracks that were there before, and that the files describe differently.
    updated: int = 0
    #: Answers that were there before: those that got more tags, and those that needed none.
    extended: int = 0
    repeated: int = 0
    skipped_rows: int = 0
    notes: list[str] = field(default_factory=list)
    #: For each kind of file that was not UTF-8, what it was read as.
    encodings: dict[str, str] = field(default_factory=dict)
    #: The tool or data set whose format was recognised.
    format: str = ""
    #: The columns that were taken as tags, and the file's commonest tags with their uses.
    tag_columns: list[str] = field(default_factory=list)
    commonest_tags: list[tuple[str, int]] = field(default_factory=list)

    def __str__(self) -> str:
        names = ("triples", "answers", "listeners", "clips", "tracks")
        added = [counted(getattr(self, name), name[:-1]) for name in names if getattr(self, name)]
        sentences = [
            (added, f"Imported {', '.join(added)}."),
            (self.responses, f"They hold {counted(self.responses, 'response')}."),
            (self.rejected, f"Marked as rejected: {counted(self.rejected, 'answer')}."),
            (self.features, f"Stored features for {counted(self.features, 'clip')}."),
            (self.updated, f"Updated {self.updated:,} of the clips and tracks already here."),
            (self.extended, f"Added to {counted(self.extended, 'earlier answer')}."),
            (
                self.merges,
                f"Merged {counted(self.merges, 'tag')}; the Vocabulary page can undo it.",
            ),
            (not self.batch and not self.merges, "Nothing changed: all of this is already here."),
            (self.batch and self.repeated, f"Already here: {counted(self.repeated, 'answer')}."),
            (self.skipped_rows, f"Skipped {counted(self.skipped_rows, 'bad row')}."),
            (self.format, f"Recognised the format: {self.format}."),
            *((True, f"Read the {kind} as {name}.") for kind, name in self.encodings.items()),
        ]
        return " ".join(sentence for applies, sentence in sentences if applies)


def import_tables(
    collection: Collection,
    sources: Sequence[Source],
    *,
    verbatim: bool = False,
    skip_bad_rows: bool = False,
    by: User | None = None,
    report: Report | None = None,
    roll: Roll | None = None,
) -> ImportResult:
    """Import files of tags, clips, features and merges, all of them or nothing.

    `verbatim` keeps each tag as it is, for a fixed vocabulary. Whatever the collection already
    holds is left alone, so an import can be repeated. `report` may raise to cancel. A listener
    who withdraws after `roll` was taken, which is now unless it is given, is left out.
    """
    roll = roll or Roll(collection)
    keyer = collection.current_keyer()
    if not verbatim:
        sources = [replace(each, options=replace(each.options, keyer=keyer)) for each in sources]
    kinds = [source.kind for source in sources]
    if not kinds or len(set(kinds)) < len(kinds) or not set(kinds) <= set(_ORDER):
        raise InputError(f"An import takes at most one file of each kind: {', '.join(_ORDER)}.")
    name = ", ".join(map(str, sources))
    digest = _digest(sources, verbatim)
    # Two files with the same labels are for two recordings, if only their names say which.
    with_names = hashlib.sha256(f"{digest} {name}".encode(errors="replace")).hexdigest()
    done = collection.batches.filter(digest__in=[digest, with_names], published=True)
    if "merges" not in kinds and done.exists():
        return ImportResult()
    batch = ImportBatch(collection=collection, name=name, fixed_vocabulary=verbatim)
    lease = BatchLease.take(batch, report)
    try:
        for dead in collection.batches.filter(published=False).exclude(pk=lease.batch.pk):
            discard(lease, dead)
        with rare_collections():
            plan = _check(lease, sources, skip_bad_rows, part(report, 0, 0.3))
            added: Counter[str] = Counter()
            catalogue = CatalogueWriter(plan, added)
            answers = AnswerWriter(plan, roll, added, verbatim=verbatim)
        with rare_collections(), tuned_for_bulk():
            catalogue.write(part(report, 0.3, 0.4))
            answers.write(part(report, 0.4, 1))
        with lease.writing():
            answers.take_stock()
            result = _result(plan, added)
            if result.batch:
                _publish(plan, answers, result, by)
    except LeaseLostError:
        raise
    except BaseException:
        with suppress(DatabaseError, LeaseLostError):  # Then the next import clears it away.
            discard(lease, lease.batch)
        raise
    # Nothing cancels it from here on. After a crash, importing again does the rest.
    if result.batch:
        catalogue.amend()
        answers.amend()
        retire_stand_ins(collection)
        collection.touch()
        lease.release(digest=with_names if plan.used_names else digest)
    else:
        discard(lease, lease.batch)
    merges, notes = apply_merges(collection, plan.merges.values(), by=by)
    return replace(result, merges=merges, notes=result.notes + notes)


def _digest(sources: Sequence[Source], verbatim: bool) -> str:
    """Known files are not read again, which also keeps a listener who withdrew from returning."""
    digest = hashlib.sha256(str(verbatim).encode())
    for source in sorted(sources, key=lambda source: source.kind):
        options, path = source.options, Path(source.path)
        choices = options.header_row, options.sheet, options.encoding, options.decimal
        digest.update(repr((source.kind, sorted(options.columns.items()), choices)).encode())
        if any(later := (list(options.questions), options.format, options.recording)):
            digest.update(repr(later).encode())
        for member in members(path, options.limits) if path.is_dir() else [""]:
            digest.update(os.fsencode(member))
            if (path / member).is_file() and (
                path / member
            ).stat().st_size <= options.limits.file_bytes:
                with (path / member).open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _check(
    lease: BatchLease, sources: Sequence[Source], skip_bad_rows: bool, report: Report
) -> Plan:
    plan = Plan(lease, has_tags=any(source.kind == "tags" for source in sources))
    for n, source in enumerate(sorted(sources, key=lambda source: _ORDER.index(source.kind))):
        plan.read(source, part_of(report, n, len(sources)), skip_bad_rows=skip_bad_rows)
    plan.finish()
    return plan


def _result(plan: Plan, added: Counter[str]) -> ImportResult:
    new = ("answer", "clip", "track", "features", "extended")
    changed = any(added[name] for name in new) or bool(plan.catalogue.changes)
    skipped = [
        f"{problems.name}, row {row} was skipped: {cause}."
        for problems in plan.problems
        for row, cause in problems.rows
    ]
    return ImportResult(
        batch=plan.lease.batch.pk if changed else None,
        **{f"{name}s": added[name] for name in ("triple", "answer", "listener", "clip", "track")},
        **{name: added[name] for name in ("rejected", "features", "extended", "repeated")},
        responses=added["response"],
        format=", ".join(plan.formats),
        updated=len(plan.catalogue.changes),
        skipped_rows=sum(problems.count for problems in plan.problems),
        notes=plan.notes + skipped,
        encodings=plan.encodings,
        tag_columns=plan.tag_columns,
        commonest_tags=plan.commonest_tags(),
    )


def _publish(plan: Plan, answers: AnswerWriter, result: ImportResult, by: User | None) -> None:
    batch = plan.lease.batch
    batch.refresh_from_db(fields=["name"])  # A withdrawal may have blanked an ID in it.
    ImportBatch.objects.filter(pk=batch.pk).update(
        published=True,
        summary=str(result),
        fixed_vocabulary=batch.fixed_vocabulary or plan.only_ticks or plan.listed,
        feature_names=plan.feature_names if result.features else [],
        builds_on=sorted(pk for pk in plan.catalogue.builds_on if pk),
    )
    add_to(Spelling, "uses", answers.spellings.uses.items())
    if plan.simulated:
        Collection.objects.filter(pk=batch.collection_id).update(simulated=True)
        batch.collection.simulated = True
    record_decision(batch.collection, "imported", f"{batch.name}. {result}", by=by)
    batch.collection.touch()


def apply_merges(
    collection: Collection, merges: Iterable[MergeRow], *, by: User | None
) -> tuple[int, list[str]]:
    """Return how many tags were merged or renamed, and notes on the rows that did nothing."""
    groups = defaultdict(list)
    for merge in merges:
        groups[merge.into].append(merge.tag)
    changed, unknown, notes = 0, [], []
    for name, merged in groups.items():
        found = {member: _find(collection, member) for member in merged}
        unknown += [member for member, tag in found.items() if tag is None]
        sources = list(dict.fromkeys(filter(None, found.values())))
        target = _find(collection, name)
        try:
            if target is None and sources:  # Nobody has typed the name, so the first tag takes it.
                target = sources[0]
                rename_tag(target, name, by=by)
                changed += 1
            if target and (others := [tag for tag in sources if tag != target]):
                merge_tags(target, others, by=by)
                changed += len(others)
        except InputError as error:
            notes.append(f"Nothing was merged into “{name}”. {error}")
    if unknown:
        listed = ", ".join(unknown[:10]) + "…" * (len(unknown) > 10)
        notes.append(f"Nobody has used {len(unknown):,} of the tags to merge: {listed}.")
    return changed, notes


def _find(collection: Collection, text: str) -> Tag | None:
    found = find_tag(collection, text)
    return collection.tags.filter(pk=found.tag_id).first() if found else None
