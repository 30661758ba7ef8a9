"""A release's data. It is read once, so every file tells the same story.

The catalogue and the vocabulary are held in memory, and the answers on disk.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow
from scipy import sparse

from annotation.questions import Question
from dashboard.releases.options import SPLITS, ReleaseOptions
from dashboard.releases.shards import Shard, Shards, Uses
from dashboard.releases.splits import split_clips


@dataclass(slots=True, eq=False)
class Track:
    key: str
    title: str = ""
    artist: str = ""
    album: str = ""
    album_artist: str = ""
    duration: float | None = None
    #: Their places in `Contents.clips`.
    clips: list[int] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Clip:
    pk: int
    key: str
    track: Track | None = None
    offset: float | None = None
    duration: float | None = None
    fold: str = ""
    #: Its file's name in storage, if it has audio.
    audio: str = ""
    split: str = ""


class Form(NamedTuple):
    """A typed form, and its tag."""

    typed: str
    tag: str


class Pooled(NamedTuple):
    """What the accepted answers say of a shard's clips. A whole track's hold for each clip."""

    #: (clips, answers) Ones.
    answers: sparse.csr_array
    #: (clips, labels) How many listeners gave each.
    counts: sparse.csr_array
    #: (clips,) How many answers each has. Pooled data does not say, and has -1.
    listeners: np.ndarray
    #: (clips,) Whether one of them comes from a rehearsal.
    rehearsed: np.ndarray

    def ranked(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The clip, the label and the value of each count, with a clip's commonest first."""
        found = self.counts.sorted_indices().tocoo()
        order = np.argsort(found.row * found.data.max(initial=0) - found.data, kind="stable")
        return found.row[order], found.col[order], found.data[order]


class Inferred(NamedTuple):
    """Scores of shape (clips, tags), with their standard deviations if the model gives them."""

    model: str
    clips: list[Clip | None]
    tags: list[str]
    scores: np.ndarray
    spread: np.ndarray | None
    probability: np.ndarray
    label: np.ndarray


@dataclass(eq=False, kw_only=True)
class Contents:
    collection: str
    name: str
    date: str
    options: ReleaseOptions
    simulated: bool
    tracks: list[Track]
    clips: list[Clip]
    #: In order. The first is empty, for pooled answers.
    users: list[str]
    #: In order, whether or not an answer has them.
    forms: list[Form]
    shards: Shards
    inferred: Inferred | None = None
    #: By key, each question that an answer was asked.
    questions: dict[str, Question] = field(default_factory=dict)
    #: As JSON: those questions, and each task's in its own wording.
    settings: list[dict[str, Any]] = field(default_factory=list)
    tasks: list[list[dict[str, Any]]] = field(default_factory=list)

    @cached_property
    def answers(self) -> int:
        return sum(map(len, self.shards))

    @cached_property
    def accepted(self) -> int:
        return sum(int(shard["accepted"].sum()) for shard in self.shards)

    @cached_property
    def rehearsal_answers(self) -> int:
        return sum(int(shard["rehearsal"].sum()) for shard in self.shards)

    @cached_property
    def labels(self) -> list[str]:
        """The forms' tags, in order."""
        return sorted({form.tag for form in self.forms})

    @cached_property
    def label_of(self) -> np.ndarray:
        """(forms,) Places in `labels`."""
        places = {label: n for n, label in enumerate(self.labels)}
        return np.array([places[form.tag] for form in self.forms], np.int64)

    @cached_property
    def tags(self) -> np.ndarray:
        """The places of the accepted labels, the commonest first."""
        uses = np.zeros(len(self.labels), np.int64)
        for shard in self.shards:
            np.add.at(uses, self.label_of[shard.triples.form], shard.triples.times)
        return np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]

    def subjects(
        self, shard: Shard, rows: np.ndarray
    ) -> Iterator[tuple[int, str, Clip | None, Track | None]]:
        """Each of these answers, with its user, its clip unless it is for the track, and that."""
        columns = (shard[name][rows].tolist() for name in ("user", "clip", "track"))
        users, clips, tracks = self.users, self.clips, self.tracks
        for n, user, clip, track in zip(rows.tolist(), *columns, strict=True):
            yield (
                n,
                users[user],
                clips[clip] if clip >= 0 else None,
                tracks[track] if track >= 0 else None,
            )

    def matrix(self, shard: Shard, uses: Uses) -> sparse.csr_array:
        """(answers, labels) The counts of these uses."""
        cells = uses.times, (uses.answer, self.label_of[uses.form])
        return sparse.csr_array(cells, shape=(len(shard), len(self.labels)))

    def pool(self, shard: Shard) -> Pooled:
        clip, accepted = shard["clip"], shard["accepted"]
        own, whole = np.flatnonzero(accepted & (clip >= 0)), np.flatnonzero(accepted & (clip < 0))
        spread = [self.tracks[track].clips for track in shard["track"][whole]]
        clips = np.concatenate([clip[own], *spread]).astype(int) - shard.clips.start
        answers = np.append(own, np.repeat(whole, np.fromiter(map(len, spread), int)))
        shape = len(shard.clips), len(shard)
        held = sparse.csr_array((np.ones(len(clips), np.int64), (clips, answers)), shape=shape)
        return Pooled(
            answers=held,
            counts=held @ self.matrix(shard, shard.triples),
            listeners=np.where(held @ (shard["user"] == 0), -1, np.diff(held.indptr)),
            rehearsed=held @ shard["rehearsal"] > 0,
        )

    @cached_property
    def clip_tags(self) -> sparse.csr_array:
        """(clips, tags) Whether one of a clip's accepted answers has the tag."""
        parts = [self.pool(shard).counts[:, self.tags] > 0 for shard in self.shards]
        return sparse.csr_array(sparse.vstack(parts))

    def cells(self, column: str, places: np.ndarray) -> pyarrow.Array:
        """A table's column, from the places of its users, tracks, labels, forms or clips.

        Call it after `split`.
        """
        return self._columns[column].take(or_null(places))

    @cached_property
    def _columns(self) -> dict[str, pyarrow.Array]:
        text, number = pyarrow.string(), pyarrow.float64()
        return {
            "user": pyarrow.array([user or None for user in self.users], text),
            "track": pyarrow.array([track.key for track in self.tracks], text),
            "tag": pyarrow.array(self.labels, text),
            "typed": pyarrow.array([form.typed for form in self.forms], text),
            "clip": pyarrow.array([clip.key for clip in self.clips], text),
            "clip's track": pyarrow.array([c.track and c.track.key for c in self.clips], text),
            "offset": pyarrow.array([clip.offset for clip in self.clips], number),
            "duration": pyarrow.array([clip.duration for clip in self.clips], number),
            "split": pyarrow.array([clip.split for clip in self.clips], text),
        }

    def split(self) -> str:
        """Put each clip in a split, and return what was kept apart: artists, or else tracks."""
        tracks = [clip.track or clip for clip in self.clips]
        artists = [(c.track and c.track.artist.casefold()) or c.track or c for c in self.clips]
        named = {artist for artist in artists if isinstance(artist, str)}
        by_artist = named and len(set(artists)) >= np.count_nonzero(self.options.shares)
        chosen = split_clips(
            self.clip_tags,
            numbered(artists if by_artist else tracks),
            shares=self.options.shares,
            seed=self.options.seed,
        )
        for clip, split in zip(self.clips, chosen.tolist(), strict=True):
            clip.split = SPLITS[split]
        return "artist" if by_artist else "track" if any(c.track for c in self.clips) else "clip"


def or_null(numbers: np.ndarray) -> pyarrow.Array:
    """With null for -1."""
    return pyarrow.array(numbers, mask=numbers < 0)


def numbered(things: Iterable[object]) -> np.ndarray:
    """A number for each thing, the same for equal ones, in the order of first appearance."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(thing, len(numbers)) for thing in things], np.int64)
