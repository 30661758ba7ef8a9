"""Track-level tags, with the path and ISRC by which a catalogue knows each track."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from annotation.exporting import shown_spellings
from annotation.library.paths import distinct_paths
from annotation.models import Collection
from annotation.tables import write_csv
from modeling.data.arrays import CollectionArrays, load_arrays
from modeling.data.columns import find_rows
from modeling.data.corrections import Corrections
from modeling.models import Layer, TrainedModel
from modeling.training.actions import active_model, require_active_model
from modeling.training.labels import decide_track, read_labels
from modeling.training.scores import ModelTags, model_tags, read_layer

__all__ = ["write_track_tags"]

_FACTS = ("key", "path", "isrc", "title", "artist__name", "album__name")
_MEASURES = ("duration", "tempo")
_GUESSES = 3  # The starter's best, for a track where it is sure of nothing.
_HEADER = ("track", "path", "isrc", "title", "artist", "album", "tag", "source", "votes", "score")


def write_track_tags(collection: Collection, file: IO[str]) -> int:
    """Write the tags that the active model decided are true of each track, and count the rows.

    A tag is true of a track by its mean `probability` over the clips, or if people gave it and it
    is true of any clip. Tags that people gave and the model lacks are kept, with no numbers.
    So are all that people gave, while the model has yet to decide. `source` is ``human``,
    ``inferred`` or ``starter``. The starter overrules nobody.
    """
    model = require_active_model(collection)
    mark = ("simulated",) if collection.simulated or model.simulated else ()
    rows = ((*row, *(True for _ in mark)) for row in _rows(collection, model))
    return write_csv(file, (*_HEADER, "probability", *mark), rows)


def write_sheet(collection: Collection, file: IO[str], *, real_ids: bool = False) -> int:
    """One row for each track, with or without a model. Returns the number of rows."""
    model = active_model(collection)
    found = _TrackTags(collection, model)
    may_leave = {label for _, label, _ in shown_spellings(collection, real_ids=real_ids).values()}
    withheld = set(collection.tags.values_list("label", flat=True)) - may_leave
    flags = {"simulated": collection.simulated or (model and model.simulated)}
    flags["rehearsal"] = collection.rehearsed and not flags["simulated"]
    marks = tuple(name for name, applies in flags.items() if applies)

    starter = ("starter_tags",) if model and model.is_starter else ()

    def cells(track_id: int) -> list[str]:
        human = [label for label, _ in found.votes[track_id].most_common()]
        true = list(found.true_of(track_id))
        lists: tuple[list[str], ...] = (
            true,
            human,
            [label for label in true if label not in human],
        )
        if starter:
            guesses = [label for label in found.likeliest(track_id) if label not in human]
            lists = (*lists[:2], [], lists[2] or guesses[:_GUESSES])
        return ["; ".join(label for label in each if label not in withheld) for each in lists]

    tracks = _facts(collection, *_MEASURES)
    rows = (
        (*facts, tempo or None, *cells(pk), *(True for _ in marks)) for pk, *facts, tempo in tracks
    )
    header = (*_HEADER[: len(_FACTS)], *_MEASURES, "tags", "human_tags", "inferred_tags")
    return write_csv(file, (*header, *starter, *marks), rows)


def _facts(collection: Collection, *more: str) -> Iterator[tuple[Any, ...]]:
    paths, tracks = distinct_paths(collection), collection.tracks.published().order_by("key")
    for pk, key, _, *rest in tracks.values_list("pk", *_FACTS, *more):
        yield pk, key, paths.get(pk, ""), *rest


def _rows(collection: Collection, model: TrainedModel) -> Iterator[tuple[Any, ...]]:
    found, source = _TrackTags(collection, model), "starter" if model.is_starter else "inferred"
    for pk, *facts in _facts(collection):
        for label, numbers in found.true_of(pk).items():
            count = found.votes[pk][label]
            yield (*facts, label, "human" if count else source, count, *numbers)


class _TrackTags:
    def __init__(self, collection: Collection, model: TrainedModel | None) -> None:
        arrays, tags = load_arrays(collection), model_tags(model)
        self._overrules = not (model and model.is_starter)
        self.votes = _track_votes(arrays)
        self._labels = read_labels(model, arrays.clip_ids, tags) if model and tags else None
        self._scores = _track_scores(arrays, model, tags) if model and tags else {}
        self._order = np.argsort(arrays.track_ids, kind="stable")
        self._track_ids = arrays.track_ids[self._order]

    def likeliest(self, track_id: int) -> list[str]:
        if self._labels is None or (scores := self._scores.get(track_id)) is None:
            return []
        tags = sorted(self._labels.tags, key=lambda tag: -scores[tag.column])
        return [tag.label for tag in tags if scores[tag.column] > 0]

    def true_of(self, track_id: int) -> dict[str, tuple[float | None, float | None]]:
        """Each tag's score and probability. Those that people gave come first."""
        given, scores, labels = self.votes[track_id], self._scores.get(track_id), self._labels
        human = [label for label, _ in given.most_common()]
        rows = self._order[slice(*np.searchsorted(self._track_ids, [track_id, track_id + 1]))]
        if labels is None or scores is None or np.isnan(labels.probability[rows]).all():
            return dict.fromkeys(human, (None, None))
        mean, true = decide_track(labels, rows)
        somewhere = labels.label[rows].sum(axis=0) > 0
        somewhere[[column for options in labels.choices for column in options]] = False
        decided = {
            tag.label: (round(float(scores[tag.column]), 4), round(float(mean[at]), 4))
            for at, tag in enumerate(labels.tags)
            # A score of 0 means that staff refused the tag for the track.
            if scores[tag.column] > 0 and (true[at] or (somewhere[at] and tag.label in given))
        }
        judged = (t for t in labels.tags if self._overrules or not scores[t.column])
        refused = {tag.label for tag in judged} - decided.keys()
        inferred = sorted(decided.keys() - given.keys(), key=lambda tag: (-decided[tag][0], tag))
        return {t: decided.get(t, (None, None)) for t in human + inferred if t not in refused}


def _track_votes(arrays: CollectionArrays) -> dict[int, Counter[str]]:
    cells, names = arrays.answers.tags.tocoo(), arrays.answers.tag_names
    tracks = arrays.track_ids[arrays.answers.clip[cells.row]]
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    for track, column, count in zip(tracks.tolist(), cells.col, cells.data, strict=True):
        votes[track][names[column]] += int(count)
    return votes


def _track_scores(
    arrays: CollectionArrays, model: TrainedModel, tags: ModelTags
) -> dict[int, np.ndarray]:
    """The mean over each track's scored clips, as staff have corrected it."""
    clip_ids, scores = read_layer(model, Layer.INFERRED)
    corrections = Corrections(arrays.collection, tags)
    track_ids = np.append(arrays.track_ids, -1)[find_rows(arrays.clip_ids, clip_ids)]
    tracks, which, sizes = np.unique(track_ids, return_inverse=True, return_counts=True)
    sums = np.zeros((len(tracks), scores.shape[1]), np.float32)
    np.add.at(sums, which, corrections.apply(clip_ids, tags.join(scores)))
    corrections.apply_to_tracks(tracks, sums)
    return dict(zip(tracks.tolist(), sums / sizes[:, None], strict=True))
