"""Describing audio files that are in no collection, and listening for search. Workers only."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.http import QueryDict
from django.urls import reverse

from annotation.audio import AudioError, CutClip, cut_track
from annotation.audio.files import Source
from annotation.locking import locked
from annotation.models import Collection
from annotation.text import counted
from jobs.errors import InputError
from jobs.progress import Progress
from jobs.scratch import scratch_folder
from modeling.data.columns import read_ids
from modeling.data.features import file_features, group_features
from modeling.data.weights import MUSICNN
from modeling.models import TrainedModel
from modeling.models.search import SoundSearch, TaggedFile
from modeling.numerics.pipeline import TagModel
from modeling.search.actions import check_hears_audio
from modeling.search.by_sound import open_text_model, sound_search_of, stop_sound_search
from modeling.search.likeness import SOUND_GROUPS
from modeling.search.limits import unmeasured
from modeling.tracks.descriptions import best_tags, build_timeline, summarise
from modeling.training.actions import require_active_model
from modeling.training.jobs import open_model
from modeling.training.scores import model_tags

_SECONDS, _MOST_CLIPS, _TAGS = 10.0, 60, 10
_TRACKS, _CLIPS = 80, 400
#: The autocorrelation of onsets at the beat. Ten seconds of noise stay below it.
_STEADY = 0.15


def describe_file(
    model: TrainedModel, fitted: TagModel, source: Source
) -> tuple[dict[str, Any], list[CutClip]]:
    """A file's tags as a whole and clip by clip, and those clips. They tile up to ten minutes."""
    track = cut_track(source, clips=_MOST_CLIPS, seconds=_SECONDS)
    clips = [clip for clip in track.clips if not clip.silent]
    stretches = [(clip.offset, clip.duration) for clip in clips]
    X = file_features(source, stretches, signature=model.signature).X
    scores, tags = fitted.hear(X, track=np.zeros(len(X), int)), model_tags(model)
    tags.join(scores)
    description = {
        "duration": track.info.duration,
        "tags": summarise(tags, scores, limit=_TAGS),
        "clips": [
            {"offset": offset, "duration": span, "tags": best_tags(tags, row, limit=_TAGS)}
            for (offset, span), row in zip(stretches, scores, strict=True)
        ],
        "timeline": build_timeline(stretches, track.info.duration, tags, scores),
    }
    return description, clips


def tag_file(progress: Progress, *, file_id: int) -> dict[str, Any]:
    """Describe an uploaded file. Its clips are kept, so that they can be played, and it is not."""
    tagged = TaggedFile.objects.filter(pk=file_id).first()
    if tagged is None or not default_storage.exists(tagged.upload_path):
        raise InputError("The uploaded file has been cleared away. Upload it again.")
    model = require_active_model(tagged.collection)
    check_hears_audio(model)
    progress(0.1, 1, "Listening")
    with default_storage.open(tagged.upload_path) as file:
        content = file.read()
    try:
        description, clips = describe_file(model, open_model(model), content)
    except AudioError as error:
        tagged.delete()
        raise InputError(f"{tagged.name}: {error.reason}.") from error
    progress(0.9, 1, "Storing the clips")
    for number, clip in enumerate(clips, 1):
        default_storage.delete(tagged.clip_path(number))
        default_storage.save(tagged.clip_path(number), ContentFile(clip.data))
    tagged.result = description | {"model": str(model), "is_starter": model.is_starter}
    tagged.save(update_fields=["result"])
    default_storage.delete(tagged.upload_path)
    return {
        "summary": f"{tagged.name}: {', '.join(one['tag'] for one in description['tags'][:5])}.",
        "url": reverse("tagged-file", args=[tagged.collection.slug, tagged.pk]),
    }


def listen(progress: Progress, *, collection_id: int) -> dict[str, Any]:
    """Compute every clip's features, by which clips are compared while no model has heard them."""
    collection = Collection.objects.get(pk=collection_id)
    clips = _listen(collection, SOUND_GROUPS, "rich", progress)
    return {
        "summary": f"Listened to {counted(clips, 'clip')}. “More like this” now works on each.",
        "url": reverse("tracks", args=[collection.slug]),
    }


def prepare_sound_search(
    progress: Progress, *, collection_id: int, encoder: str = ""
) -> dict[str, Any]:
    """Embed every clip with a CLAP encoder, and keep its text model where pages can read it.

    With no `encoder`, it keeps up with new clips, and turns nothing on.
    """
    from modeling.numerics.features.encoders import load_encoder, save_text_model

    collection = Collection.objects.get(pk=collection_id)
    before = sound_search_of(collection)
    if not (name := encoder or (before and before.encoder)):
        return {"summary": "Search by sound is off."}
    if name == MUSICNN:
        raise InputError(f"{MUSICNN} knows no words. Search by sound needs a CLAP model.")
    progress(0, 1, "Loading the encoder")
    loaded = load_encoder(name)
    # A worker may have started in another folder than the command did.
    lasting = str(Path(name).resolve()) if Path(name).is_dir() else name
    setting = SoundSearch(collection=collection, encoder=lasting, version=loaded.version)
    with scratch_folder() as folder:
        if lacking := not _opens(setting):  # First, since it may refuse the encoder.
            save_text_model(loaded, folder / "text")
        clips = _listen(collection, ["encoder"], f"encoder:{name}", progress)
        if lacking:
            default_storage.delete(setting.file_name)
            with (folder / "text").open("rb") as file:
                default_storage.save(setting.file_name, File(file))
    with locked(collection.pk):
        if encoder or sound_search_of(collection) == before:
            stop_sound_search(collection)
            setting.save()
    return {
        "summary": f"Any words can now be matched to the sound of {counted(clips, 'clip')}.",
        "url": reverse("search", args=[collection.slug]),
    }


def _opens(setting: SoundSearch) -> bool:
    try:
        return bool(open_text_model(setting.file_name))
    except InputError:
        return False


def _listen(collection: Collection, groups: Sequence[str], kind: str, progress: Progress) -> int:
    """Fill the cache of features, and return the number of clips."""
    (ids,) = read_ids(collection.clips.playable(), ["pk"])
    for start in range(0, len(ids), _CLIPS):
        some = list(collection.clips.filter(pk__in=ids[start : start + _CLIPS].tolist()))
        report = progress.part(start / len(ids), (start + len(some)) / len(ids), "Listening")
        group_features(some, groups, report, kind=kind)
    return len(ids)


def measure_tempos(progress: Progress, *, collection_id: int, search: str = "") -> dict[str, Any]:
    """Give each track that lacks a tempo the median of its clips' that have a steady beat."""
    collection = Collection.objects.get(pk=collection_id)
    ids = list(unmeasured(collection).values_list("pk", flat=True))
    for start in range(0, len(ids), _TRACKS):
        tempos: dict[int, list[float]] = {pk: [] for pk in ids[start : start + _TRACKS]}
        clips = list(collection.clips.playable().filter(track__in=tempos))
        report = progress.part(start / len(ids), (start + len(tempos)) / len(ids), "Listening")
        for clip, onsets in zip(clips, group_features(clips, "onsets", report), strict=True):
            if onsets[-2] >= _STEADY:
                tempos[clip.track_id or 0].append(round(2 ** float(onsets[-1])))
        for pk, found in tempos.items():
            # The lower median is one of them, never halfway between a tempo and its double.
            collection.tracks.filter(pk=pk, tempo=None).update(tempo=median_low(found or [0]))
    summary = f"Measured the tempo of {counted(len(ids), 'track')}."
    url = reverse("search", args=[collection.slug], query=QueryDict(search))
    return {"summary": summary, "url": url}
