"""The jobs that train a model, load one from a file, or score clips with one. Workers only."""

import json
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import Max
from django.urls import reverse

from annotation.locking import locked
from annotation.models import Collection
from annotation.screening import store_predictions, store_reliabilities
from annotation.vocabulary.identity import commonest_forms
from jobs.actions import run_job, start_job
from jobs.errors import InputError
from jobs.progress import Progress
from jobs.reporting import Report
from modeling.data.arrays import load_arrays
from modeling.data.columns import find_rows, read_ids
from modeling.data.features import clip_features
from modeling.data.weights import MUSICNN, fetch_weights
from modeling.models import Layer, TrainedModel
from modeling.models.trained import STARTER
from modeling.numerics.decisions import log_odds
from modeling.numerics.pipeline import TagModel
from modeling.numerics.starter import StarterTagger
from modeling.numerics.storage import load_model, save_model
from modeling.search import by_sound
from modeling.training.actions import (
    activate_model,
    active_model,
    hearing_models,
    require_active_model,
)
from modeling.training.deciding import Decided, Labeller
from modeling.training.fitting import Fit, fit_recipe, score_layers
from modeling.training.recipes import AUTO, ModelCard, Recipe
from modeling.training.scales import score_scales
from modeling.training.scores import model_tags, read_scores, scored_clips, store_scores
from modeling.training.starter import build_starter, score_by_starter, starter_layers

_PREDICTED_TAGS = 10


def train_model(
    progress: Progress, *, collection_id: int, recipe: dict[str, Any]
) -> dict[str, Any]:
    """Fit a `Recipe` and score every clip with it. As a rule it becomes the active model."""
    started = time.perf_counter()
    collection, asked = Collection.objects.get(pk=collection_id), Recipe(**recipe)
    if asked.features in (MUSICNN, f"encoder:{MUSICNN}"):
        progress(0, 1, "Getting the musicnn weights")
        fetch_weights()
    if asked.tagger == STARTER:
        return _start(collection, asked, progress)
    if model := _published_before(collection, progress):
        heard = scored_clips(model, Layer.SOUND)
        kept = (Layer.SOUND, Layer.HELD_OUT) if len(heard) else ()
        share_predictions(model, heard, {layer: read_scores(model, layer, heard) for layer in kept})
        return _result(model, "learned")
    withdrawals = _withdrawals(collection)
    progress(0, 1, "Reading the answers")
    arrays = load_arrays(collection).limited(max_tags=asked.max_tags)
    forms = commonest_forms(tag_ids := arrays.tag_ids.tolist())
    fit = fit_recipe(asked, arrays, progress.part(0.03, 0.97))
    if arrays.tag_keys and not fit.recipe.tagger and (asked.tagger == AUTO or not asked.smoother):
        progress.log(
            "Too few tagged clips have audio or features, so it learned from answers alone."
        )
    if fit.model.tagger_ and fit.model.tagger_.fold_warning_:
        progress.log(fit.model.tagger_.fold_warning_)
    card = ModelCard(
        recipe=asdict(fit.recipe),
        signature=fit.signature,
        collection=collection.name,
        data_version=arrays.data_version,
        simulated=collection.simulated,
        answers=arrays.answers.n_answers,
        tags=_describe_tags(fit, arrays.tag_keys, arrays.answers.answers_per_clip() == 0),
    )
    progress(0.97, 1, "Storing the model")
    with _draft(
        collection, progress, card, fit.model, seconds=time.perf_counter() - started
    ) as model:
        model.tags = [
            tag | {"form": forms.get(pk, "")} for tag, pk in zip(card.tags, tag_ids, strict=True)
        ]
        model.save(update_fields=["tags"])
        store_scores(model, arrays.clip_ids, fit.layers)
        _store_decisions(model, fit.decided, progress.part(0.97, 1, "Inferring the scales"))
        with locked(collection.pk):
            if _withdrawals(collection) != withdrawals:
                raise InputError("A listener withdrew during the training. Train again.")
            _publish(model, activate=not _loses_to_starter(model))
    store_reliabilities(collection, fit.decided.listeners)
    share_predictions(model, arrays.clip_ids, fit.layers)
    _offer_sound_search(collection, fit.recipe)
    return _result(model, "learned")


def _loses_to_starter(model: TrainedModel) -> bool:
    """Whether it listens, learned no tag from that, and would put its guesses in the starter's."""
    active = active_model(model.collection)
    return bool(active and active.is_starter) and model.report.get("learnable") == 0


def _offer_sound_search(collection: Collection, recipe: Recipe) -> None:
    """A CLAP encoder has just embedded every clip. Its own job fails without undoing the model."""
    family, _, name = recipe.features.partition(":")
    if family == "encoder" and name != MUSICNN:
        from modeling.numerics.features.encoders import knows_words, load_encoder

        if knows_words(load_encoder(name)):
            run_job(start_job(by_sound.JOB, **by_sound.sound_search_job(collection, name)).pk)


def _start(collection: Collection, recipe: Recipe, progress: Progress) -> dict[str, Any]:
    """The starter takes the place of no model that learned from listeners."""
    if (model := _published_before(collection, progress)) is None:
        card, fitted = build_starter(collection, recipe, progress.part(0, 0.95, "Listening"))
        with _draft(collection, progress, card, fitted, origin=MUSICNN) as model:
            score_by_starter(model, fitted, progress.part(0.95, 1, "Scoring the clips"))
            with locked(collection.pk):
                active = active_model(collection)
                _publish(model, activate=not active or active.is_starter)
    place = "It is now the active model" if model.active else "Search uses it beside the active one"
    summary = (
        f"{model} scored every clip for {len(model.tags)} starter tags, with the pretrained "
        f"musicnn networks of Jordi Pons and Xavier Serra. {place}."
    )
    url = reverse("search", args=[collection.slug])
    return {"summary": summary, "url": url, "number": model.number}


def import_model(progress: Progress, *, collection_id: int, upload: str) -> dict[str, Any]:
    """Score a collection with the model file `upload` in storage, and make it the active model."""
    collection = Collection.objects.get(pk=collection_id)
    if model := _published_before(collection, progress):
        default_storage.delete(upload)
        return _result(model, "knows")
    progress(0, 1, "Reading the model")
    if not default_storage.exists(upload):
        raise InputError("The uploaded file has been cleared away. Upload it again.")
    try:
        with default_storage.open(upload) as file:
            fitted, metadata = load_model(file)
        card = ModelCard.read(metadata)
        if not isinstance(fitted, TagModel) or len(fitted.tag_names_) != len(card.tags):
            raise InputError("This file holds an estimator, but not a model that `train` made.")
        with _draft(collection, progress, card, fitted, origin=card.collection) as model:
            rescore(model, fitted, progress)
            with locked(collection.pk):
                _publish(model)
    finally:
        default_storage.delete(upload)
    return _result(model, "knows")


@contextmanager
def _draft(
    collection: Collection,
    progress: Progress,
    card: ModelCard,
    fitted: TagModel,
    *,
    origin: str = "",
    seconds: float | None = None,
) -> Iterator[TrainedModel]:
    """A stored model that nobody sees until it is published, and that a failure removes."""
    collection.trained_models.filter(job_id=progress.job.pk, number=None).delete()  # After a crash.
    recipe = Recipe(**card.recipe)
    with tempfile.TemporaryFile() as file:
        save_model(fitted, file, metadata=asdict(card))
        model = collection.trained_models.create(
            job_id=progress.job.pk,
            title=recipe.title,
            recipe=card.recipe,
            signature=card.signature,
            settings=_plain(_settings(recipe, fitted)),
            data_version=card.data_version,
            scored_version=card.data_version,
            origin=origin,
            simulated=card.simulated,
            tags=card.tags,
            report=_plain(_report(fitted) | {"answers": card.answers, "seconds": seconds}),
            file=File(file, f"models/{collection.pk}/{progress.job.pk}.npz"),
        )
    try:
        yield model
    except BaseException:
        model.delete()
        raise


def _published_before(collection: Collection, progress: Progress) -> TrainedModel | None:
    """The job's model, if its worker died between publishing that and ending the job."""
    return collection.trained_models.finished().filter(job_id=progress.job.pk).first()


def _publish(model: TrainedModel, *, activate: bool = True) -> None:
    last = model.collection.trained_models.aggregate(last=Max("number"))["last"]
    model.number = (last or 0) + 1
    model.save(update_fields=["number"])
    if activate:
        activate_model(model, by=None)


def _store_decisions(model: TrainedModel, decided: Decided, progress: Report) -> None:
    model.decisions = decided.summary | {"scales": score_scales(model, progress)}
    model.save(update_fields=["decisions"])


def _withdrawals(collection: Collection) -> int:
    return collection.listeners.filter(withdrawn=True).count()


def _describe_tags(fit: Fit, keys: tuple[str, ...], untagged: np.ndarray) -> list[dict[str, Any]]:
    """`spread` is the uncertainty that a clip has when nobody has tagged it."""
    if not keys:
        return []
    means, spread = fit.layers[Layer.INFERRED].mean(axis=0), fit.layers[Layer.SPREAD]
    spreads = spread[untagged].mean(axis=0) if untagged.any() else spread.max(axis=0)
    columns = zip(keys, fit.model.tag_names_, means.tolist(), spreads.tolist(), strict=True)
    return [dict(zip(("key", "label", "mean", "spread"), tag, strict=True)) for tag in columns]


def _settings(recipe: Recipe, fitted: TagModel) -> dict[str, Any]:
    settings = {} if fitted.smoother is None else fitted.smoother.get_params()
    if fitted.tagger_ is not None and recipe.tagger != STARTER:
        chosen = {f"chosen {name}": value for name, value in fitted.tagger_.choice_.items()}
        settings |= {"features": recipe.features} | chosen
    return settings


def _report(fitted: TagModel) -> dict[str, Any]:
    report = {
        "history": getattr(fitted.smoother_, "history_", []),
        "nearest": {"columns": fitted.nearest_, "similarity": fitted.nearness_.round(3)},
    }
    if fitted.tagger_ is not None and not isinstance(fitted.tagger_, StarterTagger):
        rows = fitted.tagger_.report_
        measured = [row for row in rows if row["auc"] is not None]
        report |= {
            "tags": rows,
            "split_by": fitted.tagger_.split_by_,
            "fold_warning": getattr(fitted.tagger_, "fold_warning_", ""),  # Older files lack it.
            "learnable": sum(row["learnable"] for row in rows),
            "mean": {
                name: np.mean([row[name] for row in measured]) if measured else None
                for name in ("auc", "ap", "p_at_10")
            },
        }
    return report


def _plain(value: Any) -> Any:
    """As JSON holds it: lists for arrays, and null for what is not finite."""
    text = json.dumps(value, default=lambda numbers: np.asarray(numbers).tolist())
    return json.loads(text, parse_constant=lambda _: None)


def _result(model: TrainedModel, verb: str) -> dict[str, Any]:
    learned = f"{len(model.tags)} tags"
    if scales := len(model.decisions.get("scales", ())):
        learned += f" and {scales} scale{'s' * (scales > 1)}"
    summary = f"{model} ({model.title}) {verb} {learned}, and is now the active model."
    if (auc := model.report.get("mean", {}).get("auc")) is not None:
        summary += f" Its mean held-out AUC from sound alone is {auc:.3f}."
    if (heard := model.report.get("learnable", len(model.tags))) < len(model.tags):
        summary += f" It can tell {heard} of the tags by their sound."
    if not (heard or model.active):
        summary = (
            f"{model} ({model.title}) cannot yet tell any of its {learned} by their sound, so the "
            "starter stays active. Search finds people's tags all the same. Give each tag to at "
            "least five tracks, and train again."
        )
    return {"summary": summary, "url": model.get_absolute_url(), "number": model.number}


def open_model(model: TrainedModel) -> TagModel:
    try:
        with model.file.open() as file:
            return load_model(file)[0]
    except FileNotFoundError as error:
        raise InputError(f"The file of {model} is missing. Train it again.") from error


def refresh_scores(progress: Progress, *, collection_id: int) -> dict[str, Any]:
    """Score the collection as it now stands with its active model."""
    model = require_active_model(Collection.objects.get(pk=collection_id))
    # A model from before there were labels gains them, and keeps its scores to the last digit.
    only_labels = not model.decisions and not model.stale
    clips = rescore(model, open_model(model), progress, only_labels=only_labels)
    return {"summary": f"{model} scored {clips:,} clips.", "url": model.get_absolute_url()}


def rescore(
    model: TrainedModel, fitted: TagModel, progress: Progress, *, only_labels: bool = False
) -> int:
    """Replace a model's scores, and return the number of clips. Its tagger learns nothing new."""
    if model.is_starter:
        return score_by_starter(model, fitted, progress.part(0, 1, "Listening to the clips"))
    progress(0, 1, "Reading the answers")
    arrays = load_arrays(model.collection).for_model(model)
    sound = held_out = found = None
    if model.signature:
        listening = progress.part(0.05, 0.6, "Listening to the clips")
        found = clip_features(
            model.collection, arrays.clip_ids, signature=model.signature, progress=listening
        )
        sound = fitted.hear(found.X, track=arrays.answers.track, present=found.present)
        held_out = read_scores(model, Layer.HELD_OUT, arrays.clip_ids)
    if model.tags and not arrays.answers.n_answers and (sound is None or np.isnan(sound).all()):
        needs = "audio, or answers" if model.signature else "answers"
        raise InputError(f"This model has nothing to go on here: it needs {needs} with its tags.")
    fitted.refit_smoother(arrays.answers, progress=progress.part(0.6, 0.9, "Smoothing"))
    progress(0.9, 1, "Scoring the clips")
    layers, decided = dict[str, np.ndarray](), Decided({"version": 1}, [])
    if model.tags:
        layers, decided = score_layers(fitted, Labeller(arrays), sound, held_out, found)
    stored = {Layer.ODDS.value: layers[Layer.ODDS]} if only_labels else layers
    store_scores(model, arrays.clip_ids, stored, everything=not only_labels)
    _store_decisions(model, decided, progress.part(0.95, 1, "Inferring the scales"))
    store_reliabilities(model.collection, decided.listeners)
    model.scored_version = arrays.data_version
    model.save(update_fields=["scored_version"])
    share_predictions(model, arrays.clip_ids, layers)
    return len(arrays.clip_ids)


def tag_new_clips(progress: Progress, *, collection_id: int) -> dict[str, Any]:
    """Tag, by sound alone, the clips that the active model or the starter has not heard."""
    models = hearing_models(Collection.objects.get(pk=collection_id))
    summaries = [
        _tag_unheard(model, progress.part(at / len(models), (at + 1) / len(models), "Listening"))
        for at, model in enumerate(models)
    ]
    return {"summary": " ".join(summaries) or "No model can hear the new clips."}


def _tag_unheard(model: TrainedModel, listening: Report) -> str:
    collection = model.collection
    clip_ids, track_ids = read_ids(collection.clips.playable(), ["pk", "track"])
    new = find_rows(scored_clips(model, Layer.SOUND), clip_ids) < 0
    clip_ids, track_ids = clip_ids[new], track_ids[new]
    found = clip_features(collection, clip_ids, signature=model.signature, progress=listening)
    fitted = open_model(model)
    sound = fitted.hear(found.X, track=track_ids, present=found.present)
    # A clip that had answers before it had audio keeps its estimate until all is scored afresh.
    unscored = find_rows(scored_clips(model, Layer.INFERRED), clip_ids) < 0
    spread = np.tile([tag["spread"] for tag in model.tags], (unscored.sum(), 1))
    layers: dict[str, np.ndarray] = {Layer.INFERRED: sound[unscored], Layer.SPREAD: spread}
    if model.is_starter:
        layers = starter_layers(sound[unscored])
    elif fitted.truth_ is not None and unscored.any():
        layers[Layer.ODDS] = log_odds(fitted.truth_.transform(log_odds(sound[unscored])))
    store_scores(model, clip_ids[unscored], layers, everything=False)
    store_scores(model, clip_ids, {Layer.SOUND: sound}, everything=False)
    return f"{model} tagged {len(clip_ids):,} new clips."


def share_predictions(
    model: TrainedModel, clip_ids: np.ndarray, layers: Mapping[str, np.ndarray]
) -> None:
    """Tell the fair policy what each clip sounds like, by a tagger that never saw its answers."""
    if Layer.SOUND not in layers:
        return
    held_out, tags = layers[Layer.HELD_OUT], model_tags(model)
    scores = tags.join(np.where(np.isnan(held_out), layers[Layer.SOUND], held_out))
    scores = scores[:, [tag.column for tag in tags]]
    heard = ~np.isnan(scores).any(axis=1)
    best = np.argsort(-scores[heard], axis=1, kind="stable")[:, :_PREDICTED_TAGS]
    values = np.take_along_axis(scores[heard], best, axis=1).tolist()
    labels = np.array([tag.label for tag in tags], object)[best]
    tops = (dict(zip(*top, strict=True)) for top in zip(labels, values, strict=True))
    store_predictions(model.collection, zip(clip_ids[heard].tolist(), tops, strict=True))
