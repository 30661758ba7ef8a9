"""What `modeling` does when `annotation` changes."""

from functools import partial
from typing import IO, Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.signals import post_delete
from django.dispatch import receiver

from annotation.exporting import EXPORTS
from annotation.ingest import clips_ingested
from annotation.library.removal import Removal
from annotation.models import Clip, Collection, Listener, Reliability
from annotation.signals import listener_withdrawing, removal_previewed, removing, tags_rekeyed
from jobs.actions import run_job, start_job
from modeling.models import Analysis, TrainedModel
from modeling.models.features import CachedFeatures
from modeling.models.search import SoundSearch, TaggedFile
from modeling.search import by_sound
from modeling.tracks.rescoring import forget_scores
from modeling.training.actions import hearing_models


@receiver(listener_withdrawing)
def _mark_what_learned_from(listener: Listener, **_: Any) -> None:
    """Verdicts change, so any model trained since their first answer may have seen them."""
    Reliability.objects.filter(listener=listener).delete()
    first = listener.answers.order_by("created").first()
    if first is not None:
        Analysis.objects.filter(collection=listener.collection_id).delete()
        trained_here = TrainedModel.objects.filter(collection=listener.collection_id, origin="")
        trained_here.filter(created__gte=first.created).update(withdrawn=True)


@receiver(removal_previewed)
def _preview_models(removal: Removal, **_: Any) -> None:
    models: QuerySet[TrainedModel]
    if removal.whole:
        models, fate = removal.collection.trained_models.finished(), "will be deleted"
    else:
        models = _learned_from(removal)
        fate = "learned from this music. It will still work, with the note “Removed tracks”"
    removal.consequences += [f"{model} {fate}." for model in models.only("number", "collection")]


@receiver(removing)
def _forget_the_audio(removal: Removal, **_: Any) -> None:
    _learned_from(removal).update(tracks_removed=True)
    if removal.keeps_clips:
        forget_scores(removal.collection, list(removal.clips.values_list("pk", flat=True)))
    digests = removal.clips.exclude(digest="").values("digest")
    elsewhere = Clip.objects.filter(digest__in=digests).exclude(pk__in=removal.clips.values("pk"))
    cached = CachedFeatures.objects.filter(digest__in=digests)
    cached.exclude(digest__in=elsewhere.values("digest")).delete()


def _learned_from(removal: Removal) -> QuerySet[TrainedModel]:
    first = removal.answers.order_by("created").first()
    trained_here = removal.collection.trained_models.finished().filter(origin="")
    return trained_here.filter(created__gte=first.created) if first else trained_here.none()


@receiver(tags_rekeyed)
def _follow_keys(collection: Collection, keys: dict[str, str], **_: Any) -> None:
    for model in collection.trained_models.only("tags", "collection"):
        model.tags = [tag | {"key": keys.get(tag["key"], tag["key"])} for tag in model.tags]
        model.save(update_fields=["tags"])


@receiver(clips_ingested)
def _tag_new_clips(collection: Collection, clip_ids: list[int], **_: Any) -> None:
    if len(clip_ids) and hearing_models(collection):
        job = start_job(
            "tag-new-clips",
            title="Tag the new clips",
            scope=collection.pk,
            collection_id=collection.pk,
        )
        run_job(job.pk)  # Claimed at once, since an `ingest` command may have no worker beside it.


@receiver(clips_ingested)
def _weigh_kept_answers(
    collection: Collection, clip_ids: list[int], replaced: bool = False, **_: Any
) -> None:
    """New clips are tagged by sound alone, but those with new audio may have answers too."""
    learned = replaced and any(not model.is_starter for model in hearing_models(collection))
    if (
        learned
        and collection.answers.filter(Q(clip__in=clip_ids) | Q(track__clips__in=clip_ids)).exists()
    ):
        title, pk = "Score the clips afresh", collection.pk
        run_job(start_job("refresh-scores", title=title, scope=pk, collection_id=pk).pk)


@receiver(clips_ingested)
def _embed_new_clips(collection: Collection, clip_ids: list[int], **_: Any) -> None:
    if len(clip_ids) and by_sound.sound_search_of(collection):
        title, pk = "Listen to the new clips", collection.pk
        run_job(start_job(by_sound.JOB, title=title, scope=pk, collection_id=pk).pk)


@receiver(post_delete, sender=SoundSearch)
def _delete_text_model(instance: SoundSearch, **_: Any) -> None:
    transaction.on_commit(partial(by_sound.forget_text_model, instance))


@receiver(post_delete, sender=TaggedFile)
def _delete_clips(instance: TaggedFile, **_: Any) -> None:
    clips = range(1, len((instance.result or {}).get("clips", ())) + 1)
    for name in [instance.upload_path, *map(instance.clip_path, clips)]:
        transaction.on_commit(partial(default_storage.delete, name))


@receiver(post_delete, sender=TrainedModel)
def _delete_file(instance: TrainedModel, **_: Any) -> None:
    if instance.file.name:
        transaction.on_commit(partial(default_storage.delete, instance.file.name))


def _export_sheet(collection: Collection, file: IO[str], *, real_ids: bool = False) -> int:
    from modeling.search.track_tags import write_sheet  # It loads SciPy.

    return write_sheet(collection, file, real_ids=real_ids)


EXPORTS["sheet"] = _export_sheet
