"""The features of a collection's clips: computed from audio once and cached, or imported.

A `kind` is `paper` (timbre and rhythm), `rich` (every group), `encoder:NAME` (those and a
pretrained encoder's embedding), `musicnn` (that embedding alone) or `imported`. Importing this
module loads nothing heavy.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import chain, groupby
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from django.core.files.storage import default_storage

from annotation.importing.features import load_imported_features
from annotation.library.kept import stored_source
from annotation.models import Clip, Collection, Track
from annotation.models.imports import ImportedFeatures
from jobs.errors import InputError
from jobs.reporting import Report, part
from modeling.data.weights import MUSICNN, load_musicnn
from modeling.models.features import CachedFeatures

if TYPE_CHECKING:
    from annotation.audio import AudioReader
    from annotation.audio.files import Source

__all__ = ["ClipFeatures", "clip_features", "file_features", "sound_source"]

_CHUNK = 400
#: Clips that one thread reads from one opening of their track. More would leave cores idle.
_TOGETHER = 5
_VECTOR = np.dtype("<f4")


class ClipFeatures(NamedTuple):
    #: (clips, features) float32, unscaled. The row of a clip that is not `present` is zero.
    X: np.ndarray
    present: np.ndarray
    #: The width of each group of columns, in order.
    blocks: dict[str, int]
    #: Store it with a model, and pass it back to get the same columns or a clear refusal.
    signature: str


def sound_source(collection: Collection) -> Literal["audio", "imported"] | None:
    """What describes the collection's sound. Imported features do, unless audio covers more."""
    rows = ImportedFeatures.objects.filter(batch__collection=collection, batch__published=True)
    imported = rows.values("clip").distinct().count()
    if collection.clips.playable().count() > imported:
        return "audio"
    return "imported" if imported else None


def clip_features(
    collection: Collection,
    clip_ids: Sequence[int] | np.ndarray,
    *,
    kind: str = "rich",
    signature: str | None = None,
    progress: Report | None = None,
) -> ClipFeatures:
    """Features for these clips, in their order. What is not cached is computed on every core.

    Imported features stand in for `paper` and `rich`. A model's `signature` overrides `kind`.
    """
    ids = np.asarray(clip_ids, np.int64)
    if signature:
        kind = json.loads(signature)["kind"]
    elif (source := sound_source(collection)) is None:
        advice = "Add its audio, or import features with `import_tags --features`."
        raise InputError(f"“{collection}” has neither audio nor imported features. {advice}")
    elif source == "imported" and kind in ("paper", "rich"):
        kind = "imported"
    if kind == "imported":
        return _imported(collection, ids, signature)
    extractor = _Extractor(kind, signature)
    X = np.zeros((len(ids), sum(extractor.blocks.values())), np.float32)
    present = np.zeros(len(ids), bool)
    playable = collection.clips.playable()
    for start in range(0, len(ids), _CHUNK):
        report = part(progress, start / len(ids), min(1, (start + _CHUNK) / len(ids)))
        clips = playable.in_bulk(ids[start : start + _CHUNK].tolist())
        vectors = _vectors(list(clips.values()), extractor, report)
        for row, pk in enumerate(ids[start : start + _CHUNK].tolist(), start):
            if pk in clips:
                X[row], present[row] = vectors[clips[pk].digest], True
        report(1, 1)
    return ClipFeatures(X, present, extractor.blocks, extractor.signature)


def file_features(
    source: "Source",
    stretches: Iterable[tuple[float, float]],
    *,
    kind: str = "rich",
    signature: str | None = None,
) -> ClipFeatures:
    """Features for (offset, duration) stretches of a file that is in no collection.

    Each stretch is encoded as an ingested clip would be, so a model hears the two alike.
    """
    from annotation.audio import cut_clips, in_parallel

    kind = json.loads(signature)["kind"] if signature else kind
    if kind == "imported":
        raise InputError("This model learned from imported features, so it cannot hear audio.")
    extractor = _Extractor(kind, signature)
    clips = cut_clips(source, stretches)
    rows = in_parallel(lambda clip: extractor.compute_whole(clip.data, extractor.keys), clips)
    X = np.array([np.concatenate([row[key] for key in extractor.keys]) for row in rows])
    return ClipFeatures(X, np.ones(len(X), bool), extractor.blocks, extractor.signature)


def group_features(
    clips: list[Clip], group: str | Sequence[str], report: Report, *, kind: str = "rich"
) -> list[np.ndarray]:
    """The vector of one group, or of several, for each of these clips, which have audio."""
    extractor, names = _Extractor(kind, None), [group] if isinstance(group, str) else group
    extractor.keys = [key for key in extractor.keys if key.partition(":")[0] in names]
    vectors = _vectors(clips, extractor, report)
    return [vectors[clip.digest] for clip in clips]


class _Extractor:
    """The groups of one kind of features. `keys` name them, with versions, in the cache."""

    def __init__(self, kind: str, expected: str | None) -> None:
        from modeling.numerics.features import GROUPS, PAPER_GROUPS

        family, _, model = kind.partition(":")
        if kind not in ("paper", "rich", MUSICNN) and not (family == "encoder" and model):
            raise InputError(f"There are no “{kind}” features. Choose paper, rich or encoder:NAME.")
        names = PAPER_GROUPS if kind == "paper" else tuple(GROUPS)
        if kind == MUSICNN:
            names, model = (), MUSICNN
        self.blocks = {name: GROUPS[name].size for name in names}
        self.keys = [f"{name}:{GROUPS[name].version}" for name in names]
        if model:
            from modeling.numerics.features.encoders import load_encoder

            self._encoder = load_musicnn() if model == MUSICNN else load_encoder(model)
            self.blocks["encoder"] = len(self._encoder.embed(np.zeros(1, np.float32)))
            self.keys.append(f"encoder:{self._encoder.version}")
        self.signature = _signature(kind, self.keys, expected)

    def compute_whole(self, audio: "Source", keys: Iterable[str]) -> dict[str, np.ndarray]:
        from annotation.audio import AudioReader

        with AudioReader(audio) as reader:
            return self.compute(reader, keys, 0.0, None)

    def compute(
        self, reader: "AudioReader", keys: Iterable[str], offset: float, duration: float | None
    ) -> dict[str, np.ndarray]:
        from modeling.numerics.features import SAMPLE_RATE, extract

        wanted = {key.partition(":")[0]: key for key in keys}
        plain = [name for name in wanted if name != "encoder"]
        found = {}
        if plain:
            found = extract(
                reader.read_mono(offset, duration, sample_rate=SAMPLE_RATE), groups=plain
            )
        if "encoder" in wanted:
            samples = reader.read_mono(offset, duration, sample_rate=self._encoder.sample_rate)
            found["encoder"] = self._encoder.embed(samples)
        return {key: found[name] for name, key in wanted.items()}


def _vectors(clips: list[Clip], extractor: _Extractor, report: Report) -> dict[str, np.ndarray]:
    """The whole vector for each distinct digest among `clips`."""
    from annotation.audio import AudioError, AudioReader, in_parallel

    for clip in clips:
        clip.digest = clip.digest or hashlib.sha256(_audio_of(clip)).hexdigest()
    distinct = {clip.digest: clip for clip in clips}
    found: dict[str, dict[str, np.ndarray]] = {digest: {} for digest in distinct}
    cached = CachedFeatures.objects.filter(digest__in=distinct, group__in=extractor.keys)
    for digest, key, vector in cached.values_list("digest", "group", "vector"):
        found[digest][key] = np.frombuffer(vector, _VECTOR)

    kept = Track.objects.filter(pk__in={clip.track_id or 0 for clip in clips if clip.from_track})
    whole, fetch = dict(kept.values_list("pk", "audio")), lru_cache(maxsize=8)(stored_source)

    def track_file(clip: Clip) -> str:
        """Never a kept clip's MP3 file, or the result would depend on whether it was played."""
        return whole.get(clip.track_id or 0, "") if clip.from_track else ""

    def lacking(clip: Clip) -> set[str]:
        return set(extractor.keys) - set(found[clip.digest])

    def compute(batch: list[Clip]) -> list[dict[str, np.ndarray]]:
        clip, results = batch[0], []
        try:
            if not (name := track_file(clip)):
                return [extractor.compute_whole(_audio_of(clip), lacking(clip))]
            # To seek in an MP3 file that is newly opened, FFmpeg reads it from its start.
            with AudioReader(fetch(name)) as reader:
                for clip in batch:
                    stretch = (clip.offset or 0.0, clip.duration)
                    results.append(extractor.compute(reader, lacking(clip), *stretch))
            return results
        except FileNotFoundError as error:
            raise InputError(f"The audio of clip {clip.key} is missing: {name}.") from error
        except AudioError as error:
            raise InputError(
                f"The audio of clip {clip.key} is unusable: {error.reason}."
            ) from error

    missing = [*filter(lacking, distinct.values())]
    batches: list[list[Clip]] = []
    for name, group in groupby(missing, track_file):
        run, size = list(group), _TOGETHER if name else 1
        batches += (run[start : start + size] for start in range(0, len(run), size))
    fresh: list[CachedFeatures] = []
    try:
        with closing(in_parallel(compute, batches)) as results:
            pairs = zip(missing, chain.from_iterable(results), strict=True)
            for done, (clip, groups) in enumerate(pairs, 1):
                found[clip.digest] |= groups
                fresh += (
                    CachedFeatures(digest=clip.digest, group=key, vector=_bytes(vector))
                    for key, vector in groups.items()
                )
                report(done, len(missing))
    finally:  # Work that was done before a cancellation is kept too.
        CachedFeatures.objects.bulk_create(fresh, ignore_conflicts=True)
    return {
        d: np.concatenate([groups[key] for key in extractor.keys]) for d, groups in found.items()
    }


def _bytes(vector: np.ndarray) -> bytes:
    return vector.astype(_VECTOR).tobytes()


def _audio_of(clip: Clip) -> bytes:
    try:
        with default_storage.open(str(clip.audio.name)) as file:
            return file.read()
    except FileNotFoundError as error:
        raise InputError(f"The audio of clip {clip.key} is missing: {clip.audio.name}.") from error


def _imported(collection: Collection, ids: np.ndarray, expected: str | None) -> ClipFeatures:
    names, known, values = load_imported_features(collection)
    columns = hashlib.sha256(json.dumps(names).encode()).hexdigest()[:16]
    signature = _signature("imported", [f"columns:{columns}"], expected)
    present = np.isin(ids, known)
    X = np.zeros((len(ids), len(names)), np.float32)
    X[present] = values[np.searchsorted(known, ids[present])]
    return ClipFeatures(X, present, _blocks_of(names), signature)


def _blocks_of(names: list[str]) -> dict[str, int]:
    """Runs of columns whose names begin alike (`tonal.key`, `tonal.scale`), if there are a few."""
    stems = (re.split(r"[._\d]", name)[0] for name in names)
    runs = [(stem, len(list(run))) for stem, run in groupby(stems)]
    tidy = 1 < len(runs) == len(dict(runs)) <= 8 and all(stem for stem, _ in runs)
    return dict(runs) if tidy else {"imported": len(names)}


def _signature(kind: str, keys: list[str], expected: str | None) -> str:
    signature = json.dumps({"kind": kind, "groups": keys})
    if expected and json.loads(expected)["groups"] != keys:
        if kind == "imported":
            raise InputError("This collection lacks the imported features that the model learned.")
        raise InputError("The model learned from another version of the features. Train it again.")
    return signature
