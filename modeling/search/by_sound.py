"""Matching any words to the clips' sound, through a CLAP encoder. It loads no PyTorch."""

from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from django.core.files.storage import default_storage

from annotation.library.kept import stored_source
from annotation.models import Collection
from jobs.actions import start_job
from jobs.errors import InputError
from jobs.models import Job
from modeling.models.search import SoundSearch
from modeling.numerics.clap_text import TextModel
from modeling.search.index import Index

JOB = "prepare-sound-search"
DEFAULT_ENCODER = "laion/clap-htsat-unfused"
_INSTALL = "Install it with `pip install transformers`, or Earmark's `encoders` extra."


def sound_search_of(collection: Collection) -> SoundSearch | None:
    return SoundSearch.objects.filter(collection=collection).first()


def has_transformers() -> bool:
    return find_spec("transformers") is not None


def start_sound_search(collection: Collection) -> Job:
    """It takes no encoder, whose name would let a member make a worker read any folder."""
    return start_job(JOB, **sound_search_job(collection))


def sound_search_job(collection: Collection, encoder: str = "") -> dict[str, Any]:
    """By default the encoder is the one that the collection has, or else LAION's."""
    if not collection.clips.playable().exists():
        raise InputError(f"Search by sound needs audio, and “{collection}” has none.")
    if not encoder:
        current = sound_search_of(collection)
        encoder = current.encoder if current else DEFAULT_ENCODER
    job = {"title": "Prepare search by sound", "scope": collection.pk}
    return job | {"collection_id": collection.pk, "encoder": encoder}


def stop_sound_search(collection: Collection) -> None:
    """The clips' embeddings stay in the cache, so that starting again is quick."""
    SoundSearch.objects.filter(collection=collection).delete()


def forget_text_model(setting: SoundSearch) -> None:
    """Delete it, unless a collection still uses it."""
    if not SoundSearch.objects.filter(version=setting.version).exists():
        default_storage.delete(setting.file_name)
        _embedder.cache_clear()


def chances(setting: SoundSearch, embeddings: Index, words: str) -> tuple[np.ndarray, np.ndarray]:
    """(clips,) A score from 0 to 1 for each clip, and whether it is nearer than the average.

    A cosine has no scale of its own, so the score rises with its distance above the collection's
    mean, in standard deviations, and is a half at one. A clip that was not heard counts as average.
    """
    heard, above = embeddings.scored, np.zeros(len(embeddings.scored))
    if heard.any():
        cosines = (embeddings.scores @ _embedder(setting.file_name)(words))[heard].astype(float)
        above[heard] = (cosines - cosines.mean()) / max(cosines.std(), 1e-6)
    return 1 / (1 + np.exp(np.minimum(2 - 2 * above, 30))), heard & (above > -1e-6)


def open_text_model(name: str) -> TextModel:
    try:
        return TextModel(stored_source(name))
    except ImportError as error:
        raise InputError(f"Search by sound needs the transformers package. {_INSTALL}") from error
    except (FileNotFoundError, ValueError) as error:
        advice = "An owner can prepare it again under Search."
        raise InputError(
            f"The model for search by sound is missing or damaged. {advice}"
        ) from error


@lru_cache(maxsize=1)
def _embedder(name: str) -> Callable[[str], np.ndarray]:
    """It keeps recent words' vectors, since each page of results asks for them again."""
    return lru_cache(maxsize=256)(open_text_model(name).embed)
