"""CLAP's text model in NumPy, so that the web process can embed a search without PyTorch.

It is RoBERTa and a projection: Wu et al., "Large-scale contrastive language-audio pretraining with
feature fusion and keyword-to-caption augmentation" (2023). Its file is in the safetensors format.
"""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

VERSION = "1"
_MOST_TOKENS = 77


def write_text_model(model: Any, tokenizer: Any, path: Path) -> None:
    """Save the text side of a `transformers.ClapModel`, with its tokenizer."""
    from safetensors.numpy import save_file

    config = model.config.text_config
    settings = {
        "layers": config.num_hidden_layers,
        "heads": config.num_attention_heads,
        "epsilon": config.layer_norm_eps,
        "first_position": config.pad_token_id + 1,
    }
    arrays = {
        name.removeprefix("text_model."): weights.detach().cpu().numpy()
        for name, weights in model.named_parameters()
        if name.startswith("text_")
    }
    metadata = {"version": VERSION, "settings": json.dumps(settings)}
    save_file(arrays, path, metadata | {"tokenizer": tokenizer.backend_tokenizer.to_str()})


class TextModel:
    """From a path the weights are mapped, so that processes share one copy.

    A damaged file raises `ValueError`.
    """

    def __init__(self, source: Path | bytes) -> None:
        from tokenizers import Tokenizer

        data = np.memmap(source, mode="r") if isinstance(source, Path) else memoryview(source)
        start = 8 + int.from_bytes(bytes(data[:8]), "little")
        header = json.loads(bytes(data[8:start]))
        metadata = header.pop("__metadata__")
        if metadata["version"] != VERSION:
            raise ValueError(f"It has version {metadata['version']} of the format.")
        self._arrays = {
            name: np.frombuffer(
                data, "<f4", math.prod(entry["shape"]), start + entry["data_offsets"][0]
            ).reshape(entry["shape"])
            for name, entry in header.items()
        }
        self._settings = json.loads(metadata["settings"])
        places = self._arrays["embeddings.position_embeddings.weight"]
        self._places = places[self._settings["first_position"] :]
        self._tokenizer = Tokenizer.from_str(metadata["tokenizer"])
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(min(_MOST_TOKENS, len(self._places)))

    def embed(self, text: str) -> np.ndarray:
        """A unit vector, in the space of the model's audio embeddings."""
        ids = self._tokenizer.encode(text).ids
        x = self._arrays["embeddings.word_embeddings.weight"][ids] + self._places[: len(ids)]
        x = self._norm("embeddings", x + self._arrays["embeddings.token_type_embeddings.weight"][0])
        for number in range(self._settings["layers"]):
            layer = f"encoder.layer.{number}"
            x = self._add(f"{layer}.attention.output", x, self._attend(layer, x))
            x = self._add(
                f"{layer}.output", x, _gelu(self._dense(f"{layer}.intermediate.dense", x))
            )
        pooled = np.tanh(self._dense("pooler.dense", x[:1]))
        hidden = np.maximum(self._dense("text_projection.linear1", pooled), 0)
        (vector,) = self._dense("text_projection.linear2", hidden)
        return vector / np.linalg.norm(vector)

    def _attend(self, layer: str, x: np.ndarray) -> np.ndarray:
        query, key, value = (
            np.stack(np.hsplit(self._dense(name, x), self._settings["heads"]))
            for name in (f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))
        )
        odds = query @ key.transpose(0, 2, 1) / math.sqrt(query.shape[2])
        weights = np.exp(odds - odds.max(axis=2, keepdims=True))
        return np.hstack(list(weights / weights.sum(axis=2, keepdims=True) @ value))

    def _add(self, name: str, x: np.ndarray, found: np.ndarray) -> np.ndarray:
        return self._norm(name, x + self._dense(f"{name}.dense", found))

    def _dense(self, name: str, x: np.ndarray) -> np.ndarray:
        return (self._arrays[f"{name}.weight"] @ x.T).T + self._arrays[f"{name}.bias"]

    def _norm(self, name: str, x: np.ndarray) -> np.ndarray:
        scale, shift = (self._arrays[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        spread = np.sqrt(x.var(axis=1, keepdims=True) + self._settings["epsilon"])
        return (x - x.mean(axis=1, keepdims=True)) / spread * scale + shift


def _gelu(x: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    return x * ndtr(x)
