"""Embeddings from a pretrained audio encoder. They need the `encoders` extra."""

import functools
import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from annotation.audio import read_audio
from annotation.audio.files import Source
from jobs.errors import InputError
from modeling.numerics.clap_text import TextModel, write_text_model

__all__ = ["Encoder", "load_encoder"]

_WINDOW_SECONDS = 10
# Raise it when the way that embeddings are taken from a model changes.
_POOLING_VERSION = 1
_PROBE = "a slow piano, and rain on the roof"


class Encoder:
    """A Hugging Face model, by name or local folder, that turns a clip into one vector.

    CLAP gives its audio embedding. Whisper and the wav2vec 2.0 family give the means over time of
    their middle and last layers. A clip longer than ten seconds is the mean over such windows.

    Attributes:
        version: A digest of the weights, so that a changed model is never taken for the old one.
    """

    def __init__(self, name: str, *, device: str = "auto") -> None:
        self._extractor, model = _load(name)
        self._name, self._family = name, model.config.model_type
        self._model = _shorten(model.encoder) if self._family == "whisper" else model
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        self.version = _digest(self._model)
        self._model.to(device).eval()
        self.sample_rate: int = self._extractor.sampling_rate

    def embed(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """The vector for mono samples at `sample_rate`."""
        size = _WINDOW_SECONDS * self.sample_rate
        samples = np.pad(samples, (0, max(0, self.sample_rate - len(samples))))
        count = max(1, round(len(samples) / size))
        starts = np.linspace(0, max(0, len(samples) - size), count).astype(int)
        with torch.inference_mode():
            vectors = [self._embed_window(samples[start : start + size]) for start in starts]
            return torch.stack(vectors).mean(dim=0).cpu().numpy()

    def embed_file(
        self, source: Source, *, offset: float = 0.0, duration: float | None = None
    ) -> NDArray[np.float32]:
        rate = self.sample_rate
        return self.embed(read_audio(source, offset=offset, duration=duration, sample_rate=rate))

    def _embed_window(self, window: NDArray[np.float32]) -> torch.Tensor:
        size = _WINDOW_SECONDS * self.sample_rate
        options = {"max_length": size} if self._family == "whisper" else {}
        inputs = self._extractor(
            window, sampling_rate=self.sample_rate, return_tensors="pt", **options
        ).to(self._model.device)
        if self._family == "clap":
            pooled = self._model.audio_model(**inputs).pooler_output
            return torch.nn.functional.normalize(self._model.audio_projection(pooled))[0]
        layers = self._model(**inputs, output_hidden_states=True).hidden_states
        frames = torch.cat([layers[len(layers) // 2][0], layers[-1][0]], dim=1)
        # Whisper pads a short clip with silence, which is no part of it.
        heard = len(frames) * len(window) // size if self._family == "whisper" else len(frames)
        return frames[:heard].mean(dim=0)


def knows_words(encoder: Encoder) -> bool:
    return encoder._family == "clap"


def save_text_model(encoder: Encoder, path: Path) -> None:
    """Write a CLAP encoder's `TextModel`, and check that it gives what the original does."""
    import transformers

    name, model = encoder._name, encoder._model
    if not knows_words(encoder):
        raise InputError(f"“{name}” knows no words. Search by sound needs a CLAP model.")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"The tokenizer of “{name}” cannot be loaded.") from error
    # Where its files are missing, transformers makes one that knows only the special tokens.
    if not len(tokenizer.all_special_ids) < len(tokenizer) <= model.config.text_config.vocab_size:
        raise InputError(f"The tokenizer of “{name}” is missing, or is another model's.")
    write_text_model(model, tokenizer, path)
    with torch.inference_mode():
        inputs = tokenizer(_PROBE, return_tensors="pt").to(model.device)
        pooled = model.text_model(inputs["input_ids"]).pooler_output
        expected = torch.nn.functional.normalize(model.text_projection(pooled))[0].cpu().numpy()
    if not np.allclose(TextModel(path).embed(_PROBE), expected, atol=1e-3):
        raise InputError(f"“{name}” has a kind of text model that Earmark cannot run.")


@functools.lru_cache(maxsize=1)
def load_encoder(name: str) -> Encoder:
    """An `Encoder` that is kept for the next call, since loading takes seconds."""
    return Encoder(name)


def _load(name: str) -> tuple[Any, Any]:
    try:
        import transformers
    except ImportError as error:
        advice = "Install it with `pip install transformers`, or Earmark's `encoders` extra."
        raise InputError(f"An encoder needs the transformers package. {advice}") from error
    try:
        # A model's own code is never run: its name can come from a file made elsewhere.
        extractor = transformers.AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).strip().split("\n")[0]
        if isinstance(error, OSError) and not Path(name).is_dir():
            cause = (
                "it is not a folder here, and could not be downloaded from Hugging Face. Check the "
                "name and the network, or download it elsewhere and give the command its folder."
            )
        raise InputError(f"The audio encoder “{name}” cannot be loaded: {cause}") from error
    if not hasattr(extractor, "sampling_rate"):
        raise InputError(f"“{name}” is not an audio model.")
    return extractor, model.float()


def _shorten(encoder: Any) -> Any:
    """Whisper's encoder for ten seconds. Padding clips to its thirty would be most of the work."""
    positions = 50 * _WINDOW_SECONDS
    kept = encoder.embed_positions.weight[:positions].detach()
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(kept)
    encoder.config.max_source_positions = encoder.max_source_positions = positions
    return encoder


def _digest(model: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for _, weights in sorted(model.state_dict().items()):
        digest.update(weights.numpy().tobytes())
    return f"{_POOLING_VERSION}-{digest.hexdigest()[:16]}"
