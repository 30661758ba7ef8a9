"""Scoring a model's labels, and plain votes, against a truth that is not stored."""

from typing import Any

import numpy as np
from django.core.files import File

from annotation.importing import Source
from annotation.importing.experts import Truth, read_truth
from annotation.tables import ReadOptions
from jobs.errors import InputError
from jobs.scratch import scratch_folder
from modeling.data.arrays import load_arrays
from modeling.data.experts import as_table, find_columns
from modeling.models import TrainedModel
from modeling.numerics.folds import own_groups
from modeling.numerics.inference import vote_shares
from modeling.numerics.judging import compare_labels
from modeling.training.labels import check_decides, read_labels

METHODS = {"model": "The model", "majority": "Majority vote", "any": "Any vote"}
PARTS = {
    "answered": "Clips with answers",
    "unanswered": "Clips without answers",
    "all": "All clips",
}
MEASURES = ("accuracy", "precision", "recall", "f1")
_FEWEST_TRACKS = 10


def evaluate(model: TrainedModel, truth: Truth) -> dict[str, Any]:
    """`compare_labels` for each of `PARTS`, or None if it is empty or repeats another.

    `notes` say what was left out.
    """
    check_decides(model)
    arrays = load_arrays(model.collection).for_model(model)
    rows = np.flatnonzero(np.isin(arrays.clip_ids, list(truth.verdicts)))
    labels = read_labels(model, arrays.clip_ids[rows])
    columns = [(tag.tag_id, tag.key) for tag in labels.tags]
    true = as_table(model.collection, truth.verdicts, labels.clip_ids, columns)
    texts = {text for tags in truth.verdicts.values() for text in tags}
    unknown = sorted(texts - find_columns(model.collection, texts, columns).keys())

    told = labels.expert.copy()
    for options in labels.choices:  # An expert's word on one option changes the others.
        told[:, options] = told[:, options].any(axis=1, keepdims=True)
    unscored = np.isnan(labels.probability)
    counts = {
        "labels that the model has from experts": np.count_nonzero(true[told]),
        "clips that the model has not scored": np.count_nonzero(unscored.any(axis=1)),
        f"tags that the model does not have, such as “{min(unknown, default='')}”": len(unknown),
    }
    notes = [truth.left_out, *(f"Left out: {n:,} {what}." for what, n in counts.items() if n)]
    notes = list(filter(None, [*truth.guesses, *notes]))
    true[told | unscored] = 0
    if not true.any():
        raise InputError(" ".join(["The file leaves nothing to score.", *notes]))

    shares, heard = vote_shares(arrays.answers)
    shares = shares[rows][:, [tag.column for tag in labels.tags]]
    track, found = own_groups(arrays.track_ids[rows]), dict[str, Any]()
    judged = true.any(axis=1)
    answered, unanswered = judged & (heard[rows] > 0), judged & (heard[rows] == 0)
    if (tracks := len(np.unique(track[judged]))) < _FEWEST_TRACKS:
        notes.append(f"The intervals rest on only {tracks} of the tracks, so they are too narrow.")
    both = judged & answered.any() & unanswered.any()
    for part, some in zip(PARTS, (answered, unanswered, both), strict=True):
        found[part] = None
        if some.any():
            found[part] = compare_labels(
                true[some],
                labels.probability[some],
                shares[some] if part == "answered" else None,
                choices=labels.choices,
                track=track[some],
                tag_names=[tag.label for tag in labels.tags],
            )
    simulated = model.simulated or model.collection.simulated
    return {"model": model.number, "simulated": simulated, **found, "notes": notes}


def evaluate_upload(model: TrainedModel, file: File, options: ReadOptions) -> dict[str, Any]:
    with scratch_folder() as folder:
        with (folder / "truth").open("wb") as copy:
            copy.writelines(file.chunks())
        source = Source(folder / "truth", "tags", options, name=file.name or "A table")
        return evaluate(model, read_truth(model.collection, source))


def as_tables(result: dict[str, Any]) -> list[tuple[str, list[list[str]], dict[str, Any]]]:
    """For people: each part's title, its table with a header, and the part itself."""
    tables = []
    for name, title in PARTS.items():
        if part := result[name]:
            titles = METHODS | {"gain": "The model less majority vote"}
            rows = [
                [titles[method], *(_shown(measures[measure]) for measure in MEASURES)]
                for method, measures in part["methods"].items()
            ]
            header = ["", *map(str.capitalize, MEASURES)]
            tables.append((f"{title}: {part['clips']:,}", [header, *rows], part))
    return tables


def _shown(measure: dict[str, float] | None) -> str:
    return "{value:.3f} ({low:.3f} to {high:.3f})".format_map(measure) if measure else "–"
