"""Storing and reading what a trained model says of each clip. Light enough for a page."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from annotation.vocabulary.identity import TagName, find_tags
from modeling.data.columns import find_rows
from modeling.models import Layer, ScoreBlock, TrainedModel

__all__ = ["ModelTag", "model_tags", "read_layer", "read_scores", "store_scores"]

_BLOCK_CLIPS = 1000


class ModelTag(NamedTuple):
    """A column of a model's scores, and their `mean` over the clips that it was trained on.

    `tag_id` is None if the model is from elsewhere, and nobody here has used the tag.
    """

    column: int
    key: str
    label: str
    tag_id: int | None
    mean: float


class ModelTags(list[ModelTag]):
    """`joined` maps a tag's column to those of the tags that were merged with it after training."""

    def __init__(self) -> None:
        super().__init__()
        self.joined: dict[int, list[int]] = {}

    def join(self, scores: np.ndarray) -> np.ndarray:
        """In (clips, tags) `scores`, give a merged tag the highest of its parts'. Return them."""
        for column in self.joined:
            scores[:, column] = self.scores_of(column, scores)
        return scores

    def scores_of(self, column: int, scores: np.ndarray) -> np.ndarray:
        return scores[:, [column, *self.joined.get(column, ())]].max(axis=1)


def model_tags(model: TrainedModel | None) -> ModelTags:
    """The model's tags as the vocabulary now stands: renamed, merged, and without hidden ones."""
    tags = ModelTags()
    if model is None:
        return tags
    # Only a model that was trained here has `form`, since labels alone may leave in its file.
    names = [TagName(tag.get("form") or tag["label"], tag["key"]) for tag in model.tags]
    found = find_tags(model.collection, names)
    first: dict[int, int] = {}
    for column, (trained, name) in enumerate(zip(model.tags, names, strict=True)):
        tag = found.get(name)
        if not model.origin and not (tag and tag.in_use):
            continue  # It went, with a listener who withdrew or an import that was undone.
        if tag is None:
            tags.append(ModelTag(column, name.key, trained["label"], None, trained["mean"]))
        elif first.setdefault(tag.tag_id, column) != column:
            tags.joined.setdefault(first[tag.tag_id], []).append(column)
        elif not tag.hidden:
            tags.append(ModelTag(column, tag.key, tag.label, tag.tag_id, trained["mean"]))
    return tags


def unheard_columns(model: TrainedModel) -> set[int]:
    """Those of the tags that it cannot tell by their sound."""
    if rows := model.report.get("tags"):
        return {column for column, row in enumerate(rows) if not row["learnable"]}
    return set(range(len(model.tags)))


def store_scores(
    model: TrainedModel,
    clip_ids: np.ndarray,
    layers: Mapping[str, np.ndarray],
    *,
    everything: bool = True,
) -> None:
    """Store (clips, tags) layers for ascending `clip_ids`, less the rows of NaN.

    Blocks are committed one by one, so listeners are never locked out, and readers take a clip's
    newest scores. If these are the scores of `everything`, the older blocks are then deleted.
    """
    older = list(model.blocks.values_list("pk", flat=True)) if everything else []
    for layer, scores in layers.items():
        scored = np.flatnonzero(~np.isnan(scores).any(axis=1))
        for start in range(0, len(scored), _BLOCK_CLIPS):
            rows = scored[start : start + _BLOCK_CLIPS]
            model.blocks.create(
                layer=layer,
                first_clip=int(clip_ids[rows[0]]),
                last_clip=int(clip_ids[rows[-1]]),
                clips=clip_ids[rows].astype("<i8").tobytes(),
                scores=scores[rows].astype("<f2").tobytes(),
            )
    for pk in older:
        ScoreBlock.objects.filter(pk=pk).delete()


def read_layer(model: TrainedModel, layer: str) -> tuple[np.ndarray, np.ndarray]:
    """The ascending IDs of the clips that a layer holds, and their (clips, tags) scores."""
    clip_ids = scored_clips(model, layer)
    return clip_ids, read_scores(model, layer, clip_ids)


def read_scores(
    model: TrainedModel, layer: str, clip_ids: Sequence[int] | np.ndarray
) -> np.ndarray:
    """(clips, tags) float32, in the order given. A clip that the layer lacks has a row of NaN."""
    wanted = np.asarray(clip_ids, np.int64)
    columns = model.decisions["scales"] if layer in (Layer.VALUE, Layer.VALUE_SD) else model.tags
    found = np.full((len(wanted), len(columns)), np.nan, np.float32)
    if not found.size:
        return found
    order = np.argsort(wanted, kind="stable")
    ascending = wanted[order]
    blocks = model.blocks.filter(
        layer=layer, first_clip__lte=int(ascending[-1]), last_clip__gte=int(ascending[0])
    )
    # One block at a time, so that a layer is never held twice. Newer scores overwrite older ones.
    for clips, scores in blocks.order_by("pk").values_list("clips", "scores").iterator(10):
        stored = np.frombuffer(clips, "<i8")
        near = order[slice(*np.searchsorted(ascending, [stored[0], stored[-1] + 1]))]
        rows = find_rows(stored, wanted[near])
        found[near[rows >= 0]] = np.frombuffer(scores, "<f2").reshape(len(stored), -1)[
            rows[rows >= 0]
        ]
    return found


def scored_clips(model: TrainedModel, layer: str) -> np.ndarray:
    """The ascending IDs of the clips that a layer holds."""
    blocks = model.blocks.filter(layer=layer).values_list("clips", flat=True)
    return np.unique(np.frombuffer(b"".join(blocks), "<i8"))
