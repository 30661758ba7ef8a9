"""How alike clips sound, by their cached features. It needs no tags and no model."""

from functools import lru_cache, reduce
from operator import or_

import numpy as np
from django.db.models import Count, Max, Q, QuerySet

from annotation.models import Collection
from jobs.actions import start_job
from jobs.models import Job
from modeling.models.features import CachedFeatures
from modeling.search.index import Index

SOUND_GROUPS = ("timbre", "spectrum", "dynamics", "onsets")
_PLAIN = reduce(or_, (Q(group__startswith=f"{name}:") for name in SOUND_GROUPS))


def start_listening(collection: Collection) -> Job:
    title, pk = "Listen to the clips", collection.pk
    return start_job("listen", title=title, scope=pk, collection_id=pk)


def sound_index(collection: Collection, index: Index) -> Index:
    """`index`, with standardised features for scores. A clip that lacks them is not `scored`."""
    X, heard = _read(collection, index.clip_ids.tobytes(), _stamp(collection, _PLAIN))
    return Index(index.clip_ids, index.track_ids, X, heard)


def embedding_index(collection: Collection, index: Index, group: str) -> Index:
    """The same with one encoder's embeddings, as unit vectors."""
    stamp = _stamp(collection, Q(group=group))
    X, heard = _read_embeddings(collection, index.clip_ids.tobytes(), group, stamp)
    return Index(index.clip_ids, index.track_ids, X, heard)


def _cached(collection: Collection, groups: Q) -> QuerySet[CachedFeatures]:
    return CachedFeatures.objects.filter(groups, digest__in=collection.clips.values("digest"))


def _stamp(collection: Collection, groups: Q) -> tuple[object, ...]:
    rows = _cached(collection, groups).aggregate(Count("pk"), Max("pk"))
    return collection.created, *rows.values()


def _digests(collection: Collection, clip_ids: bytes) -> list[str]:
    digest_of = dict(collection.clips.values_list("pk", "digest"))
    return [digest_of.get(pk, "") for pk in np.frombuffer(clip_ids, np.int64).tolist()]


@lru_cache(maxsize=2)
def _read_embeddings(
    collection: Collection, clip_ids: bytes, group: str, stamp: tuple[object, ...]
) -> tuple[np.ndarray, np.ndarray]:
    digests = _digests(collection, clip_ids)
    found = dict(_cached(collection, Q(group=group)).values_list("digest", "vector"))
    blank = bytes(max(map(len, found.values()), default=0))
    X = np.frombuffer(bytearray().join(found.get(digest, blank) for digest in digests), "<f4")
    X = X.reshape(len(digests), len(blank) // 4)
    lengths = np.sqrt(np.einsum("cd,cd->c", X, X))
    X /= np.maximum(lengths, 1e-9)[:, None]
    return X, lengths > 0


@lru_cache(maxsize=1)
def _read(
    collection: Collection, clip_ids: bytes, stamp: tuple[object, ...]
) -> tuple[np.ndarray, np.ndarray]:
    digests, rows = _digests(collection, clip_ids), _cached(collection, _PLAIN)
    found: dict[str, dict[str, bytes]] = {}
    for group, digest, vector in rows.values_list("group", "digest", "vector"):
        found.setdefault(group, {})[digest] = bytes(vector)
    versions = sorted(found, key=lambda group: int(group.partition(":")[2]))
    newest = {group.partition(":")[0]: found[group] for group in versions}
    groups = [newest.get(name, {}) for name in SOUND_GROUPS]
    heard = np.array([all(digest in group for group in groups) for digest in digests], bool)
    if not heard.any():
        return np.empty((len(digests), 0)), heard
    kept, blocks = [digests[row] for row in np.flatnonzero(heard)], []
    for vectors in groups:
        block = np.frombuffer(b"".join(vectors[d] for d in kept), "<f4").reshape(len(kept), -1)
        block = ((block - block.mean(axis=0)) / (block.std(axis=0) + 1e-9)).clip(-3, 3)
        blocks.append(block / block.shape[1] ** 0.5)  # Each group counts the same.
    X = np.zeros((len(digests), sum(block.shape[1] for block in blocks)), np.float32)
    X[heard] = np.hstack(blocks)
    return X, heard
