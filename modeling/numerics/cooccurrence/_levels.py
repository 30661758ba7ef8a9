"""Figure 1(a): shared tags by listener relation and by the finest level that two clips share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from modeling.numerics.cooccurrence._answers import Groups, both, shared_within
from modeling.numerics.cooccurrence._intervals import interval, left_out_means

LEVELS = ("clip", "track", "album", "artist", "none")
RELATIONS = ("different", "same", "pooled")


def by_level(groups: Groups) -> list[dict[str, Any]]:
    """One row for each relation and level that has a pair."""
    named = groups.take(~groups.pooled)
    rows = []
    for level, same, among_named, among_all in zip(
        LEVELS,
        _level_sums(named, apart=named.listener),
        _level_sums(named),
        _level_sums(groups) if groups.pooled.any() else [None] * len(LEVELS),
        strict=True,
    ):
        if among_named is not None:
            different = among_named if same is None else among_named - same
            rows += _row("different", level, different, named)
        if same is not None:
            rows += _row("same", level, same, named)
        if among_all is not None:
            among_all[:, ~groups.pooled] -= 0 if among_named is None else among_named
            rows += _row("pooled", level, among_all, groups)
    return sorted(rows, key=lambda row: RELATIONS.index(row["users"]))


def _level_sums(groups: Groups, *, apart: np.ndarray | None = None) -> Iterator[np.ndarray | None]:
    """For each level, (2, answers): the tags that an answer shares there, and its partners.

    Answers that differ in `apart` are not partners. Each level is a difference of sums over whole
    groups, in which an answer's pairing with itself cancels. A level that joins no two of the
    finer groups gives None.
    """

    def within(group: np.ndarray) -> np.ndarray:
        group = group if apart is None else both(group, apart)
        return np.stack([shared_within(groups.tags, group), np.bincount(group)[group]], dtype=float)

    finer = np.stack([np.diff(groups.tags.indptr), np.ones(len(groups.clip))])
    count = len(groups.clip)
    for group in groups.clip, groups.track, groups.album:
        if (fewer := _count(group)) < count:
            count, finer, step = fewer, within(group), finer
            yield np.subtract(finer, step, out=step)
        else:
            yield None
    # An album may span artists.
    albums = groups.album if count == _count(groups.track) else both(groups.album, groups.artist)
    if _count(groups.artist) < _count(albums):
        artist = within(groups.artist) - (finer if _count(albums) == count else within(albums))
        finer += artist
        yield artist
    else:
        yield None
    yield within(np.zeros_like(groups.clip)) - finer


def _count(group: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(group)))


def _row(users: str, level: str, sums: np.ndarray, groups: Groups) -> list[dict[str, Any]]:
    shared, pairs = sums
    if not pairs.any():
        return []

    def without_each(unit: np.ndarray, *, within: bool) -> np.ndarray:
        unit_shared, unit_pairs = np.bincount(unit, shared), np.bincount(unit, pairs)
        return left_out_means(unit_shared, unit_pairs, within=within)[unit_pairs > 0]

    music = {"clip": groups.track, "track": groups.track, "album": groups.album}
    left_out = [without_each(music.get(level, groups.artist), within=level != "none")]
    if users != "pooled":
        left_out.append(without_each(groups.listener, within=users == "same"))
    mean = float(shared.sum() / pairs.sum())
    low, high = interval(mean, *left_out)
    return [
        {
            "users": users,
            "level": level,
            "pairs": int(pairs.sum()) // 2,
            "mean_shared": mean,
            "low": None if low is None else max(low, 0.0),
            "high": high,
        }
    ]
