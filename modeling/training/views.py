"""Training models, looking into them and choosing among them."""

import io
from collections import defaultdict
from typing import Any

import numpy as np
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import FileResponse, Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.access import MemberRequest, collection_view, go_back, paginate, require_role
from annotation.importing.experts import remove_expert_labels
from annotation.models import Collection, ExpertLabels, Role
from annotation.tables import ReadOptions
from jobs.errors import InputError
from jobs.models import Job
from modeling.data.corrections import Corrections
from modeling.data.weights import keep_weights
from modeling.figures import figure_response
from modeling.models import Layer, TrainedModel
from modeling.models.trained import STARTER
from modeling.numerics.smoothing import SMOOTHERS
from modeling.tracks.descriptions import describe_clips
from modeling.training.actions import (
    IMPORT,
    REFRESH,
    TRAIN,
    activate_model,
    active_model,
    delete_model,
    open_for_download,
    start_import,
    start_refresh,
    start_training,
)
from modeling.training.forms import TrainingForm
from modeling.training.recipes import TAGGER_TITLES, obstacles
from modeling.training.scores import ModelTags, model_tags, read_layer

_MAX_COMPARED = 6
_MAX_SCORES = 2_000_000


def find_model(collection: Collection, number: int) -> TrainedModel:
    return get_object_or_404(collection.trained_models, number=number)


@collection_view()
def model_list(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    taggers, smoothers = obstacles(collection)
    form = TrainingForm(request.POST if request.method == "POST" else None, taggers, smoothers)
    if form.is_bound:
        require_role(request, Role.OWNER)
        if form.is_valid():
            return redirect("job", collection.slug, start_training(collection, **form.options()).pk)
    unfinished = (Job.State.QUEUED, Job.State.RUNNING)
    context = {
        "form": form,
        "can_train": not all(smoothers.values()),
        "has_audio": collection.clips.playable().exists(),
        "unusable": _unusable(taggers, smoothers),
        "jobs": Job.objects.filter(
            scope=collection.pk, function__in=[TRAIN, IMPORT, REFRESH], state__in=unfinished
        ),
        "page": paginate(request, collection.trained_models.finished().order_by("-number")),
    }
    return render(request, "modeling/models.html", context)


@require_POST
@collection_view(Role.OWNER)
def starter(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    if isinstance(file := request.FILES.get("weights"), UploadedFile):
        keep_weights(file)
    return redirect("job", collection.slug, start_training(collection, model=STARTER).pk)


@collection_view()
def model_page(request: MemberRequest, collection: Collection, number: int) -> HttpResponse:
    model = find_model(collection, number)
    rows = tag_rows(model)
    if model.is_starter:
        return render(request, "modeling/starter.html", {"model": model, "rows": rows})
    if model.signature:
        rows.sort(
            key=lambda row: (not row["measures"]["learnable"], -(row["measures"]["auc"] or 0))
        )
    options = {column for columns in model.decisions.get("choices", ()) for column in columns}
    for row in rows if model.decisions else ():
        column = row["tag"].column
        row |= {name: model.decisions[name][column] for name in ("true", "experts", "lines")}
    context = {
        "model": model,
        "rows": rows,
        "settings": _shown_settings(model),
        "options": [row["tag"].label for row in rows if row["tag"].column in options],
        "has_imported_experts": ExpertLabels.objects.filter(clip__collection=collection).exists(),
    }
    return render(request, "modeling/model.html", context)


@collection_view()
def tag_page(
    request: MemberRequest, collection: Collection, number: int, column: int
) -> HttpResponse:
    model = find_model(collection, number)
    tags = model_tags(model)
    row = next((row for row in tag_rows(model, tags) if row["tag"].column == column), None)
    if row is None:
        raise Http404
    clip_ids, scores = read_layer(model, Layer.INFERRED)
    Corrections(collection, tags).apply(clip_ids, tags.join(scores))
    best = clip_ids[np.argsort(-scores[:, column], kind="stable")[:10]].tolist()
    clips = collection.clips.published().select_related("track").in_bulk(best)
    shown = [clips[pk] for pk in best if pk in clips]
    descriptions = describe_clips(shown, tags, scores[clip_ids.searchsorted([c.pk for c in shown])])
    context = {"model": model, "row": row, "descriptions": descriptions}
    return render(request, "modeling/tag.html", context)


@collection_view()
def compare_page(request: MemberRequest, collection: Collection) -> HttpResponse:
    models = _chosen(request, collection)
    shown = [_shown_settings(model) for model in models]
    settings = {name: [own.get(name, "–") for own in shown] for name in sorted(set().union(*shown))}
    context = {
        "models": models,
        "differences": {
            name: values
            for name, values in settings.items()
            if values.count(values[0]) < len(values)
        },
        "by_tag": _auc_by_tag(models),
        "has_curves": any(model.report["history"] for model in models),
    }
    return render(request, "modeling/compare.html", context)


@collection_view()
def curves_figure(request: MemberRequest, collection: Collection, kind: str) -> HttpResponse:
    from modeling.numerics.curves import plot_curves

    models = _chosen(request, collection)
    rows = [{"model": str(model)} | row for model in models for row in model.report["history"]]
    if not rows:
        raise Http404
    name, simulated = f"{collection.slug}-learning", any(model.simulated for model in models)
    return figure_response(kind, plot_curves, rows, name=name, simulated=simulated)


@collection_view()
def report_figure(
    request: MemberRequest, collection: Collection, number: int, kind: str
) -> HttpResponse:
    from modeling.numerics.curves import plot_report

    model = find_model(collection, number)
    if "tags" not in model.report:
        raise Http404
    rows = [row["measures"] | {"tag": row["tag"].label} for row in tag_rows(model)]
    name = f"{collection.slug}-model-{number}"
    return figure_response(kind, plot_report, rows, name=name, simulated=model.simulated)


@require_POST
@collection_view(Role.OWNER)
def download(request: MemberRequest, collection: Collection, number: int) -> HttpResponseBase:
    file = open_for_download(find_model(collection, number))
    return FileResponse(file, as_attachment=True, filename=f"{collection.slug}-model-{number}.npz")


@require_POST
@collection_view(Role.OWNER)
def scores(request: MemberRequest, collection: Collection, number: int) -> HttpResponseBase:
    from modeling.training.predictions import write_scores, write_values  # It loads SciPy.

    model = find_model(collection, number)
    question = request.POST.get("question")
    if not question and collection.clips.count() * len(model.tags) > _MAX_SCORES:
        raise InputError("That is too many scores for a download. Use the `predict` command.")
    text = io.StringIO()
    if question:
        write_values(model, question, text)
    else:
        write_scores(model, text)
    name = f"{collection.slug}-scores-{number}.csv"
    return FileResponse(io.BytesIO(text.getvalue().encode()), as_attachment=True, filename=name)


@require_POST
@collection_view(Role.OWNER)
def evaluate_page(request: MemberRequest, collection: Collection, number: int) -> HttpResponse:
    from modeling.training.evaluation import as_tables, evaluate_upload  # It loads SciPy.

    model, file = find_model(collection, number), request.FILES.get("file")
    if not isinstance(file, UploadedFile):
        raise InputError("Choose a table of true labels first.")
    result = evaluate_upload(model, file, ReadOptions())
    context = {"model": model, "name": file.name, "tables": as_tables(result)}
    return render(request, "modeling/evaluation.html", context | {"notes": result["notes"]})


@require_POST
@collection_view(Role.OWNER)
def remove_experts(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    remove_expert_labels(collection, by=request.user)
    messages.success(request, "The imported expert labels were removed. Score the clips afresh.")
    return go_back(request)


@require_POST
@collection_view(Role.OWNER)
def upload(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    file = request.FILES.get("file")
    if not isinstance(file, UploadedFile):
        raise InputError("Choose a model file first.")
    return redirect("job", collection.slug, start_import(collection, file).pk)


@require_POST
@collection_view(Role.OWNER)
def refresh(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    return redirect("job", collection.slug, start_refresh(collection).pk)


@require_POST
@collection_view(Role.OWNER)
def activate(request: MemberRequest, collection: Collection, number: int) -> HttpResponseBase:
    model = find_model(collection, number)
    activate_model(model, by=request.user)
    messages.success(request, f"{model} is now the active model.")
    return go_back(request)


@require_POST
@collection_view(Role.OWNER)
def delete(request: MemberRequest, collection: Collection, number: int) -> HttpResponseBase:
    delete_model(model := find_model(collection, number), by=request.user)
    messages.success(request, f"Model {number} was deleted.")
    if model.active and (successor := active_model(collection)):
        messages.info(request, f"{successor} is now the active model.")
    elif model.active:
        messages.warning(request, "No model is active, so there are no inferred tags. Train one.")
    return redirect("models", collection.slug)


def tag_rows(model: TrainedModel, known: ModelTags | None = None) -> list[dict[str, Any]]:
    """Each of a model's tags, with its held-out measures and the tags that it finds nearest."""
    tags = {tag.column: tag for tag in known or model_tags(model)}
    columns, similarity = model.report["nearest"]["columns"], model.report["nearest"]["similarity"]
    return [
        {
            "tag": tag,
            "measures": model.report["tags"][column] if "tags" in model.report else None,
            "nearest": [
                (tags[other], score)
                for other, score in zip(columns[column], similarity[column], strict=True)
                if other in tags and score > 0
            ],
        }
        for column, tag in tags.items()
    ]


def _shown_settings(model: TrainedModel) -> dict[str, str]:
    def shown(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{name} {shown(part)}" for name, part in value.items())
        if isinstance(value, list):
            return ", ".join(map(shown, value))
        return f"{value:.3g}" if isinstance(value, float) else str("–" if value is None else value)

    return {name: shown(value) for name, value in model.settings.items()}


def _chosen(request: MemberRequest, collection: Collection) -> list[TrainedModel]:
    numbers = [n for n in request.GET.getlist("model") if n.isdecimal() and len(n) < 10]
    return list(
        collection.trained_models.filter(number__in=numbers).order_by("number")[:_MAX_COMPARED]
    )


def _unusable(taggers: dict[str, str], smoothers: dict[str, str]) -> dict[str, list[str]]:
    """The titles of the models that cannot be used, by the reason."""
    titles = defaultdict(list)
    for named, blocked in [(TAGGER_TITLES, taggers), (SMOOTHERS, smoothers)]:
        for name, obstacle in blocked.items():
            titles[obstacle].append(named[name])
    return {obstacle: names for obstacle, names in titles.items() if obstacle}


def _auc_by_tag(models: list[TrainedModel]) -> dict[str, list[float | None]]:
    found: dict[str, list[float | None]] = defaultdict(lambda: [None] * len(models))
    for place, model in enumerate(models):
        for row in tag_rows(model):
            if row["measures"]:
                found[row["tag"].label][place] = row["measures"]["auc"]
    return dict(found)
