"""Pons and Serra's pretrained taggers, run in PyTorch from the checkpoints in their wheel.

See "musicnn: Pre-trained convolutional neural networks for music audio tagging" (2019).
"""

import ast
import hashlib
import io
import zipfile
from typing import NamedTuple

import librosa
import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from modeling.numerics.features.checkpoints import read_checkpoint

#: Trained on the Million Song Dataset, and on MagnaTagATune.
NETWORKS = ("MSD", "MTT")
_FRAMES, _BANDS, _WINDOW, _HOP = 187, 96, 512, 256
_TIMBRAL, _TEMPORAL, _MIDDLE = (0, 1), (2, 3, 4), (5, 6, 7)
_EPSILON = 1e-3
_PRODUCTS = 2**18  # Computed at a time, so that they are pooled while still in the cache.
# Raise it when the way that embeddings are taken changes.
_POOLING_VERSION = 1


class Head(NamedTuple):
    """A network's last layer: (units, labels) `weights`, from its embedding to log-odds."""

    labels: list[str]
    weights: np.ndarray
    bias: np.ndarray


class Musicnn:
    """Turns a clip into both networks' penultimate units, averaged over its 3 s patches.

    No code in the `wheel` is run.
    """

    sample_rate = 16_000

    def __init__(self, wheel: bytes) -> None:
        self.version = f"musicnn-{_POOLING_VERSION}-{hashlib.sha256(wheel).hexdigest()[:16]}"
        self._filters = librosa.filters.mel(sr=self.sample_rate, n_fft=_WINDOW, n_mels=_BANDS)
        self._networks: list[_Network] = []
        self.heads: list[Head] = []
        with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
            settings = {
                ast.unparse(line.targets[0]): line.value
                for line in ast.parse(archive.read("musicnn/configuration.py")).body
                if isinstance(line, ast.Assign)
            }
            for name in NETWORKS:
                stem = f"musicnn/{name}_musicnn/"
                files = (archive.read(stem + end) for end in (".index", ".data-00000-of-00001"))
                arrays = read_checkpoint(*files)
                labels = ast.literal_eval(settings[f"{name}_LABELS"])
                last = (arrays[f"dense_1/{part}"].copy() for part in ("kernel", "bias"))
                self._networks.append(_Network(arrays))
                self.heads.append(Head(labels, *last))

    def embed(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """The vector for mono samples at `sample_rate`. A clip under 3 s is repeated."""
        with torch.inference_mode():
            patches = torch.from_numpy(self.patches(samples))
            units = [torch.cat([network(patch) for network in self._networks]) for patch in patches]
            return torch.stack(units).mean(dim=0).numpy()

    def patches(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """(patches, frames, bands) Log-mel frames, spread evenly from one end to the other."""
        wave = torch.tensor(np.resize(samples, max(len(samples), _FRAMES * _HOP)))
        window = torch.hann_window(_WINDOW)
        power = torch.stft(wave, _WINDOW, _HOP, window=window, return_complex=True).abs() ** 2
        frames = torch.log10(1 + 10_000 * power.T @ torch.from_numpy(self._filters).T).numpy()
        starts = np.linspace(0, len(frames) - _FRAMES, round(len(frames) / _FRAMES)).astype(int)
        return np.stack([frames[start : start + _FRAMES] for start in starts])


class _Network:
    """Layers are numbered as TensorFlow made them. Convolution n is followed by scaling n + 1."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        def read(layer: str, number: int, *parts: str) -> list[torch.Tensor]:
            name = f"{layer}_{number}" if number else layer
            return [torch.tensor(arrays[f"{name}/{part}"]) for part in parts]

        self._scalings = []
        for number in range(11):
            names = ("gamma", "beta", "moving_mean", "moving_variance")
            gamma, beta, mean, variance = read("batch_normalization", number, *names)
            scale = gamma / torch.sqrt(variance + _EPSILON)
            self._scalings.append((scale, beta - mean * scale))
        self._convolutions = [read("conv2d", number, "kernel", "bias") for number in range(8)]
        self._dense = read("dense", 0, "kernel", "bias")

    def __call__(self, patch: torch.Tensor) -> torch.Tensor:
        """(units,) from (frames, bands)."""
        scaled = self._scale(0, patch)
        layers = [torch.cat([self._front(n, scaled) for n in (*_TIMBRAL, *_TEMPORAL)], dim=1)]
        for number in _MIDDLE:
            kernel, bias = self._convolutions[number]
            windows = _windows(layers[-1], kernel).flatten(1)
            found = self._scale(number + 1, (windows @ kernel.flatten(0, 2) + bias).relu())
            layers.append(found if number == _MIDDLE[0] else found + layers[-1])
        every = torch.cat(layers, dim=1)
        pooled = torch.stack([every.amax(dim=0), every.mean(dim=0)], dim=1).flatten()
        kernel, bias = self._dense
        return self._scale(10, (self._scale(9, pooled) @ kernel + bias).relu())

    def _front(self, number: int, patch: torch.Tensor) -> torch.Tensor:
        """(frames, filters) Convolve, rectify, scale, and keep the highest over pitch.

        The middle steps keep or reverse the order, so they can wait until after the pooling.
        """
        kernel, bias = self._convolutions[number]
        sign = torch.where(self._scalings[number + 1][0] < 0, -1.0, 1.0)
        weights, windows = kernel.flatten(0, 2) * sign, _windows(patch, kernel)
        step = max(1, _PRODUCTS // (windows.shape[1] * len(bias)))
        highest = [
            (part.flatten(2).contiguous() @ weights).amax(dim=1) for part in windows.split(step)
        ]
        return self._scale(number + 1, (torch.cat(highest) * sign + bias).relu())

    def _scale(self, number: int, values: torch.Tensor) -> torch.Tensor:
        scale, shift = self._scalings[number]
        return values * scale + shift


def _windows(values: torch.Tensor, kernel: torch.Tensor) -> torch.Tensor:
    """(frames, places, length, width) What a kernel sees. Only time is padded."""
    length, width = kernel.shape[:2]
    padded = functional.pad(values, (0, 0, (length - 1) // 2, length // 2))
    return padded.unfold(0, length, 1).unfold(1, width, 1)
