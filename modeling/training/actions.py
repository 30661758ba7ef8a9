"""Starting the jobs that train and score, and choosing among trained models."""

from dataclasses import asdict
from typing import Any
from uuid import uuid4

from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import Q

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import Collection, User
from jobs.actions import start_job
from jobs.errors import InputError
from jobs.models import Job
from modeling.models import TrainedModel
from modeling.models.trained import IS_STARTER
from modeling.training.recipes import choose_recipe

__all__ = [
    "activate_model",
    "active_model",
    "delete_model",
    "start_import",
    "start_refresh",
    "start_training",
]

TRAIN = "train"
IMPORT = "import-model"
REFRESH = "refresh-scores"
REFRESH_TITLE = "Score the clips afresh"


def start_training(collection: Collection, **options: Any) -> Job:
    """Queue the training of a model that becomes the active one. See `choose_recipe`."""
    return start_job(TRAIN, **training_job(collection, **options))


def training_job(collection: Collection, **options: Any) -> dict[str, Any]:
    recipe = choose_recipe(collection, **options)
    job = {"title": f"Train: {recipe.title}", "scope": collection.pk}
    return job | {"collection_id": collection.pk, "recipe": asdict(recipe)}


def start_import(collection: Collection, file: "File[bytes]") -> Job:
    """Queue the loading of a model file, which becomes the active model."""
    return start_job(IMPORT, **import_job(collection, file))


def import_job(collection: Collection, file: "File[bytes]") -> dict[str, Any]:
    upload = default_storage.save(f"models/{collection.pk}/upload-{uuid4().hex}.npz", file)
    job = {"title": f"Load the model {file.name}", "scope": collection.pk}
    return job | {"collection_id": collection.pk, "upload": upload}


def start_refresh(collection: Collection) -> Job:
    """Queue the active model's scoring of the collection as it now stands."""
    require_active_model(collection)
    return start_job(REFRESH, title=REFRESH_TITLE, scope=collection.pk, collection_id=collection.pk)


def require_active_model(collection: Collection) -> TrainedModel:
    if model := active_model(collection):
        return model
    raise InputError(f"“{collection}” has no active model. Train one first.")


def open_for_download(model: TrainedModel) -> "File[bytes]":
    if model.withdrawn:
        raise InputError(f"{model} learned from a listener who has withdrawn, so it cannot leave.")
    try:
        return model.file.open()
    except FileNotFoundError as error:
        raise InputError(f"The file of {model} is missing. Train it again.") from error


def active_model(collection: Collection) -> TrainedModel | None:
    return collection.trained_models.filter(active=True).defer("report").first()


def active_and_starter(collection: Collection) -> tuple[TrainedModel | None, TrainedModel | None]:
    """The active model, and the starter, which is searched beside it. They can be one."""
    rows = collection.trained_models.finished().filter(Q(active=True) | IS_STARTER)
    models = list(rows.defer("report").order_by("-active", "-number"))
    active = next((model for model in models if model.active), None)
    return active, next((model for model in models if model.is_starter), None)


def hearing_models(collection: Collection) -> list[TrainedModel]:
    """Those that tag a clip as soon as it is ingested."""
    return [m for m in dict.fromkeys(active_and_starter(collection)) if m and m.hears_audio]


def activate_model(model: TrainedModel, *, by: User | None) -> None:
    """Make `model` the one behind inferred tags, search and `predict`."""
    if model.withdrawn:
        raise InputError(f"{model} learned from a listener who has withdrawn. Train another.")
    with locked(model.collection_id):
        model.collection.trained_models.filter(active=True).update(active=False)
        model.active = True
        model.save(update_fields=["active"])
        record_decision(model.collection, "activate model", f"{model}: {model.title}", by=by)


def delete_model(model: TrainedModel, *, by: User | None) -> None:
    """Delete a model with its file and scores. If it was active, the latest other takes over."""
    with locked(model.collection_id):
        models = model.collection.trained_models.finished()
        was_active = models.filter(pk=model.pk, active=True).exists()
        record_decision(model.collection, "delete model", f"{model}: {model.title}", by=by)
        model.delete()
        if was_active and (latest := models.filter(withdrawn=False).order_by("number").last()):
            activate_model(latest, by=by)
