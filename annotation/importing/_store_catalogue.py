"""Storing an import's tracks, clips and features.

A track with tags but no clips gets one clip that stands for all of it, until real ones come.
"""

from collections import Counter
from typing import Any

from django.db.models import Exists, F, OuterRef

from annotation.importing._bulk import insert
from annotation.importing._drafts import ClipDraft, Draft, TrackDraft
from annotation.importing._plan import Plan
from annotation.models import Album, Artist, Clip, Collection, Track
from annotation.models.imports import Amendment, ImportedFeatures
from jobs.chunking import chunks
from jobs.reporting import Report


class CatalogueWriter:
    def __init__(self, plan: Plan, added: Counter[str]) -> None:
        self.plan, self.added = plan, added
        self.lease, self.batch = plan.lease, plan.lease.batch
        self.collection = self.batch.collection
        self.artists: dict[str, int] = {}
        self.albums: dict[tuple[str, str] | None, int] = {}

    def write(self, report: Report) -> None:
        """Store what is new, under the batch."""
        catalogue = self.plan.catalogue
        tracks = [track for track in catalogue.tracks.by_key.values() if not track.pk]
        self._write_names(tracks + [d for d in catalogue.changes if isinstance(d, TrackDraft)])
        clips = [clip for clip in catalogue.clips.values() if not clip.pk]
        kinds: list[tuple[Any, list[Any], tuple[str, ...]]] = [
            (Track, tracks, ("key", "title", "artist", "album", "duration")),
            (Clip, clips, ("key", "track", "offset", "duration", "fold")),
        ]
        for model, drafts, names in kinds:
            for chunk in chunks(drafts, 20_000):
                rows = [tuple([self._stored(draft, name) for name in names]) for draft in chunk]
                with self.lease.writing():
                    ids = insert(model, names, rows, collection=self.collection, batch=self.batch)
                for draft, pk in zip(chunk, ids, strict=True):
                    draft.pk, draft.batch = pk, self.batch.pk
                self.added[model._meta.model_name] += len(chunk)
                done = self.added["track"] + self.added["clip"]
                report(done, len(tracks) + len(clips), "Storing clips")
        self._write_features()

    def amend(self) -> None:
        """Change the rows that were there before. These show at once, so they come last."""
        for chunk in chunks(self.plan.catalogue.changes.items(), 500):
            with self.lease.writing():
                Amendment.objects.bulk_create([self._amend(*change) for change in chunk])

    def _amend(self, draft: Draft, changes: dict[str, Any]) -> Amendment:
        model = Track if isinstance(draft, TrackDraft) else Clip
        row = model.objects.filter(pk=draft.pk)
        after = {name: self._stored(draft, name) for name in changes}
        before = row.values(*after).first() or {}
        row.update(**after)
        return Amendment(
            batch=self.batch, model=model.__name__, row=draft.pk, before=before, after=after
        )

    def _stored(self, draft: Draft, name: str) -> Any:
        value = getattr(draft, name)
        match name:
            case "artist":
                return self.artists.get(value)
            case "album":
                return self.albums.get(value)
            case "track":
                return value and value.pk
        return value

    def _write_names(self, tracks: list[TrackDraft]) -> None:
        albums = dict.fromkeys(track.album for track in tracks if track.album)
        artists = dict.fromkeys([track.artist for track in tracks] + [by for _, by in albums])
        for names in chunks(filter(None, artists)):
            with self.lease.writing():
                stored = self.collection.artists.filter(name__in=names)
                self.artists.update(stored.values_list("name", "pk"))
                new = [name for name in names if name not in self.artists]
                ids = insert(Artist, ["name"], zip(new), collection=self.collection)
                self.artists.update(zip(new, ids, strict=True))
        if albums:
            for pk, name, by in self.collection.albums.values_list("pk", "name", "artist__name"):
                self.albums[name, by or ""] = pk
        for keys in chunks(album for album in albums if album not in self.albums):
            rows = [(name, self.artists.get(by)) for name, by in keys]
            with self.lease.writing():
                ids = insert(Album, ["name", "artist"], rows, collection=self.collection)
            self.albums.update(zip(keys, ids, strict=True))

    def _write_features(self) -> None:
        for chunk in chunks(self.plan.features.items(), 500):
            rows = self._changed_features(chunk)
            with self.lease.writing():
                insert(ImportedFeatures, ["clip", "vector"], rows, batch=self.batch)
            self.added["features"] += len(rows)

    def _changed_features(self, chunk: list[tuple[ClipDraft, bytes]]) -> list[tuple[int, bytes]]:
        stored = ImportedFeatures.objects.filter(clip__in=[clip.pk for clip, _ in chunk])
        latest = {
            clip: (batch, bytes(vector))
            for clip, batch, vector in stored.order_by("batch").values_list(
                "clip", "batch", "vector"
            )
        }
        rows = []
        for clip, vector in chunk:
            batch, known = latest.get(clip.pk, (None, b""))
            if known == vector:
                self.plan.catalogue.builds_on.add(batch)
            else:
                rows.append((clip.pk, vector))
        return rows


def retire_stand_ins(collection: Collection) -> None:
    """Delete the stand-ins of tracks that now have clips, which inherit their folds."""
    others = Clip.objects.published().filter(track=OuterRef("track")).exclude(pk=OuterRef("pk"))
    spare = collection.clips.filter(
        Exists(others), offset=None, audio="", key=F("track__key"), answers=None
    ).filter(imported_features=None)
    for chunk in chunks(list(spare.values_list("pk", "track", "fold")), 500):
        for _, track, fold in chunk:
            if fold:
                Clip.objects.filter(track=track, fold="").update(fold=fold)
        Clip.objects.filter(pk__in=[pk for pk, _, _ in chunk]).delete()


def restore_stand_ins(collection: Collection) -> None:
    bare = collection.tracks.published().filter(clips=None, answers__isnull=False).distinct()
    for chunk in chunks(list(bare.values_list("pk", "key", "batch"))):
        Clip.objects.bulk_create(
            [Clip(collection=collection, track_id=pk, key=key, batch_id=b) for pk, key, b in chunk],
            ignore_conflicts=True,
        )
