"""Pons and Serra's pretrained taggers, run in PyTorch from the checkpoints in their wheel.

See "musicnn: Pre-trained convolutional neural networks for music audio tagging" (2019).
"""

import ast
import hashlib
import io
import zipfile
from collections.abc import Callable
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
_AT_A_TIME = 24  # Frames, so that their products are pooled while still in the cache.
# Raise it when the way that embeddings are taken changes.
_POOLING_VERSION = 1
#: From a (frames, bands) patch to (frames, filters): a convolution's highest over pitch.
_Highest = Callable[[torch.Tensor], torch.Tensor]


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
        self._fronts: dict[int, tuple[torch.Tensor, _Highest]] = {}
        for number in (*_TIMBRAL, *_TEMPORAL):
            sign = torch.where(self._scalings[number + 1][0] < 0, -1.0, 1.0)
            prepare = _timbral if number in _TIMBRAL else _temporal
            self._fronts[number] = sign, prepare(self._convolutions[number][0][:, :, 0] * sign)

    def __call__(self, patch: torch.Tensor) -> torch.Tensor:
        """(units,) from (frames, bands)."""
        scaled = self._scale(0, patch)
        layers = [torch.cat([self._front(n, scaled) for n in self._fronts], dim=1)]
        for number in _MIDDLE:
            kernel, bias = self._convolutions[number]
            windows = _windows(layers[-1], len(kernel)).flatten(1)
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
        sign, highest = self._fronts[number]
        return self._scale(
            number + 1, (highest(patch) * sign + self._convolutions[number][1]).relu()
        )

    def _scale(self, number: int, values: torch.Tensor) -> torch.Tensor:
        scale, shift = self._scalings[number]
        return values * scale + shift


def _temporal(kernel: torch.Tensor) -> _Highest:
    """For a (length, 1, filters) kernel."""
    weights = kernel[:, 0].T.contiguous()

    def highest(patch: torch.Tensor) -> torch.Tensor:
        parts = _windows(patch, len(kernel)).split(_AT_A_TIME)
        return torch.cat([weights.expand(len(x), -1, -1).bmm(x).amax(dim=2) for x in parts])

    return highest


def _timbral(kernel: torch.Tensor) -> _Highest:
    """For a wide (length, width, filters) kernel.

    Along the bands it multiplies Fourier transforms, which takes under half of the arithmetic.
    Real and imaginary parts are kept side by side, so that every step is a product of matrices.
    """
    _, width, filters = kernel.shape
    spectra = torch.fft.rfft(kernel, _BANDS, dim=1).transpose(0, 1)
    real, imaginary = spectra.real, spectra.imag
    conjugate = [torch.cat([real, imaginary], dim=1), torch.cat([-imaginary, real], dim=1)]
    weights = torch.stack(conjugate, dim=1).flatten(0, 1)
    basis = torch.view_as_complex(torch.eye(len(weights)).view(len(weights), -1, 2))
    inverse = torch.fft.irfft(basis)[:, : _BANDS - width + 1].T.contiguous()

    def highest(patch: torch.Tensor) -> torch.Tensor:
        windows = _windows(torch.fft.rfft(patch), len(kernel)).permute(2, 0, 1)
        rows = torch.cat([windows.real, windows.imag], dim=2).repeat_interleave(2, dim=0)
        parts = rows.split(_AT_A_TIME, dim=1)
        tops = [(inverse @ (part @ weights).flatten(1)).amax(dim=0) for part in parts]
        return torch.cat(tops).view(-1, filters)

    return highest


def _windows(values: torch.Tensor, length: int) -> torch.Tensor:
    """(frames, length, columns) The frames around each one, with zeros beyond the ends."""
    padded = functional.pad(values, (0, 0, (length - 1) // 2, length // 2))
    return padded.unfold(0, length, 1).transpose(1, 2)
