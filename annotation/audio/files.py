"""Opening an audio file, and the error for one that cannot be used."""

import io
import os
import re
from pathlib import Path
from typing import IO, Literal

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Stream

from jobs.errors import InputError

#: A path, or the bytes of a whole file.
Source = str | os.PathLike[str] | bytes
Problem = Literal["unreadable", "corrupt", "empty", "silent", "filtered"]

# FFmpeg goes by content, not by name, and some of its formats are playlists that make it open
# other files or URLs. An upload must never do that.
_OPTIONS = {
    "format_whitelist": "mp3,wav,w64,aiff,flac,ogg,mov,aac,matroska,nistsphere,au,caf",
    "protocol_whitelist": "file",
}
# These have an index, or frames that FFmpeg counts or that say where they are.
_SEEKABLE = {"mp3", "aac", "flac", "mov", "matroska"}


class AudioError(InputError):
    """A file that gives no clips: `problem` is its kind, `reason` a phrase for people."""

    def __init__(self, source: Source, problem: Problem, reason: str) -> None:
        name = "The audio" if isinstance(source, bytes) else Path(source).name
        super().__init__(f"{name}: {reason}.")
        self.problem = problem
        self.reason = reason


def size_of(source: Source) -> int:
    try:
        return len(source) if isinstance(source, bytes) else Path(source).stat().st_size
    except OSError as error:
        raise AudioError(source, "unreadable", f"cannot be read ({error.strerror})") from error


def open_audio(source: Source) -> tuple[InputContainer, AudioStream]:
    """The container, which the caller closes, and its main audio stream (never the cover art)."""
    if size_of(source) == 0:
        raise AudioError(source, "empty", "the file is empty")
    # An absolute path cannot be taken for a protocol, as `Live: one.mp3` would be.
    target = io.BytesIO(source) if isinstance(source, bytes) else str(Path(source).absolute())
    try:
        container = av.open(
            target, "r", container_options=dict(_OPTIONS), metadata_errors="surrogateescape"
        )
    except (PermissionError, IsADirectoryError) as error:
        raise AudioError(source, "unreadable", f"cannot be read ({error.strerror})") from error
    except av.FFmpegError as error:
        if bytes_of(source, 0, 4) != b"OggS":
            raise _unknown(source) from error
        # Some editors write the headers twice, which players forgive and FFmpeg does not.
        container = _through_libsndfile(source)
    stream = container.streams.best("audio")
    if format_of(container) == "wav" and stream and _codec_of(stream) == "amr_nb":
        container.close()  # It is NMS ADPCM, whose number FFmpeg takes for AMR's.
        container = _through_libsndfile(source)
        stream = container.streams.best("audio")
    if stream is None and container.streams.video:
        container.close()
        raise AudioError(source, "empty", "the file has pictures but no sound")
    if not isinstance(stream, AudioStream) or not stream.codec_context or not stream.rate:
        container.close()
        raise AudioError(source, "corrupt", "the file holds no audio that can be decoded")
    return container, stream


def bytes_of(source: Source, start: int, length: int) -> bytes:
    with as_binary(source) as file:
        file.seek(start)
        return file.read(length)


def format_of(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def seeks_exactly(container: InputContainer, stream: AudioStream) -> bool:
    """Whether timestamps are true after a seek. Where they are not, samples must be counted.

    In WAV and its kin FFmpeg seeks by the header's byte rate, which for ADPCM is often wrong. In
    Ogg it misdates the packets of FLAC and Speex by up to a page.
    """
    name, codec = format_of(container), _codec_of(stream)
    if name == "ogg":
        return codec in ("vorbis", "opus")
    if pcm := re.fullmatch(r"pcm_(?:[suf](\d+)\w*|alaw|mulaw)", codec):
        true_rate = stream.rate * stream.channels * int(pcm[1] or 8)
        return name in _SEEKABLE or stream.bit_rate == true_rate
    return name in _SEEKABLE


def _codec_of(stream: Stream) -> str:
    return stream.codec_context.codec.canonical_name if stream.codec_context else ""


def as_binary(source: Source) -> IO[bytes]:
    return io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")


def _unknown(source: Source) -> AudioError:
    reason = "the file is damaged, or is not in an audio format that Earmark reads"
    return AudioError(source, "corrupt", reason)


def _through_libsndfile(source: Source) -> InputContainer:
    """A copy as WAV. This decodes the whole track, so it is the last resort."""
    import soundfile

    wav = io.BytesIO()
    try:
        with (
            as_binary(source) as file,
            soundfile.SoundFile(file) as sound,
            soundfile.SoundFile(wav, "w", sound.samplerate, sound.channels, format="WAV") as copy,
        ):
            for name in ("title", "artist", "album"):
                if value := getattr(sound, name):
                    setattr(copy, name, value)
            while len(block := sound.read(1 << 16, "float32")):
                copy.write(block)
    except soundfile.SoundFileError as error:
        raise _unknown(source) from error
    wav.seek(0)
    return av.open(wav, "r", "wav", metadata_errors="surrogateescape")


def start_of(stream: AudioStream) -> float:
    """The timestamp, in seconds, of the first sample that a player would play."""
    return max(0.0, float((stream.start_time or 0) * (stream.time_base or 0)))
