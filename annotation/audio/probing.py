"""What is in an audio file, found without decoding it where its packets say how long they last."""

import contextlib
import hashlib
import re
from dataclasses import dataclass
from typing import NamedTuple

import av
from av.audio.stream import AudioStream
from av.container import InputContainer

from annotation.audio.files import (
    AudioError,
    Source,
    as_binary,
    bytes_of,
    format_of,
    open_audio,
    seeks_exactly,
    size_of,
    start_of,
)
from annotation.audio.ogg import ends_inside_a_page, scan_vorbis
from annotation.audio.tags import FileTags, read_tags

_SHORTEST_SECONDS = 0.1
# FFmpeg's times for Vorbis jump by part of a block wherever the size of the blocks changes.
_JITTER_SECONDS = 0.05
# An MP3 file's length is a guess from its first frames, unless one before them holds it.
_MP3_HEADER = re.compile(rb"\xff[\xe0-\xff].{2,4}\0{7,32}(Xing|Info|VBRI)", re.DOTALL)
_LONGEST_MP3_FRAME = 2_881
# Programs that write to a pipe put about 2 or 4 GB where the size belongs.
_NO_SIZE = (range(0x7F00_0000, 0x8001_0000), range(0xFFFF_0000, 0x1_0000_0000))


@dataclass(frozen=True)
class AudioInfo:
    """Facts about one file. Durations are seconds."""

    duration: float
    sample_rate: int
    channels: int
    codec: str
    #: Mean bits a second of the audio alone, without tags and cover art.
    bit_rate: int
    #: Bytes in the whole file.
    size: int
    #: SHA-256 of the encoded audio alone, so a renamed or retagged copy has the same one.
    digest: str
    tags: FileTags
    #: The file ends well before its header says, or in mid-page, as a broken download does.
    truncated: bool = False
    #: Its packets' times leave gaps, as where part of it is damaged.
    patchy: bool = False


class _Scan(NamedTuple):
    """Of the audio's packets."""

    seconds: float
    size: int
    digest: str
    first_byte: int = 0
    patchy: bool = False
    #: The file ends inside one.
    cut: bool = False


def probe(source: Source) -> AudioInfo:
    """Read a file's tags and measure it. Raises `AudioError`.

    The duration is counted from the packets, as headers are missing or wrong often enough.
    """
    container, stream = open_audio(source)
    with container:
        repeatable = container.format.name in ("ogg", "flac")
        tags = read_tags(container.metadata, stream.metadata, repeatable=repeatable)
        declared = float((stream.duration or 0) * (stream.time_base or 0))
        is_ogg = format_of(container) == "ogg"
        scan = _scan_ogg(source, container, stream) if is_ogg else _scan(container, stream)
        duration, audio_bytes, digest, first_byte, patchy, cut = scan
        if 0 < duration - declared < 0.1:  # The excess is the encoder's padding.
            duration = declared
        if (missing := _missing_bytes(source)) is not None:
            declared = duration + missing * (duration or 1) / (audio_bytes or 1_000)
        elif format_of(container) == "matroska":
            declared = _matroska_length(container, stream)
        elif not _states_length(source, format_of(container), first_byte):
            declared = 0
        truncated = cut or declared - duration > min(1, max(0.2, declared / 10))
        if duration < _SHORTEST_SECONDS:
            if truncated:
                raise AudioError(source, "corrupt", "the file ends where its audio should begin")
            raise AudioError(source, "empty", "the file holds no sound, or under 0.1 s of it")
        return AudioInfo(
            duration=round(duration, 3),
            sample_rate=stream.rate,
            channels=stream.channels,
            codec=stream.codec_context.codec.canonical_name,
            bit_rate=round(8 * audio_bytes / duration),
            size=size_of(source),
            digest=digest,
            tags=tags,
            truncated=truncated,
            patchy=patchy,
        )


def check_paper_filter(source: Source, info: AudioInfo) -> None:
    """Raise `AudioError` unless the file has 128 kbit/s or more and is under 10 MB (Mandel 2.1)."""
    kilobits = round(info.bit_rate / 1000)
    if kilobits < 128:
        raise AudioError(source, "filtered", f"its {kilobits} kbit/s is under 128 kbit/s")
    if info.size >= 10_000_000:
        raise AudioError(source, "filtered", f"its {info.size / 1e6:.1f} MB is not under 10 MB")


def _scan_ogg(source: Source, container: InputContainer, stream: AudioStream) -> _Scan:
    with as_binary(source) as file:
        if stream.codec_context.codec.canonical_name == "vorbis" and (found := scan_vorbis(file)):
            end, size, digest = found
            return _Scan(end / stream.rate - start_of(stream), size, digest)
        return _scan(container, stream)._replace(cut=ends_inside_a_page(file))


def _scan(container: InputContainer, stream: AudioStream) -> _Scan:
    digest, last = hashlib.sha256(), None
    end = samples = total = first_byte = gap = 0
    timed, absorb = seeks_exactly(container, stream), digest.update
    # Junk after the audio is common and harmless: what came before it is the track.
    with contextlib.suppress(av.FFmpegError):
        for packet in container.demux(stream):
            if size := packet.size:
                absorb(last := packet)
                total += size
                first_byte = first_byte or packet.pos or 0
                if (start := packet.pts) is None:
                    start = end
                elif start - end > gap and end:
                    gap = start - end
                if (reach := start + (packet.duration or 0)) > end:
                    end = reach
            if not timed:
                with contextlib.suppress(av.FFmpegError):
                    samples += sum(frame.samples for frame in stream.decode(packet))
    stamped = float(end * (stream.time_base or 0)) - start_of(stream)
    patchy = not timed or gap * (stream.time_base or 0) > _JITTER_SECONDS
    cut = format_of(container) == "aac" and last is not None and _lacks_bytes(last)
    seconds = stamped if timed else samples / stream.rate
    return _Scan(seconds, total, digest.hexdigest(), first_byte, patchy, cut)


def _lacks_bytes(last: av.Packet) -> bool:
    """Whether an ADTS file's last frame is shorter than the 13 bits in its header say."""
    head = bytes(last)[:6]
    return head[:1] == b"\xff" and last.size < (int.from_bytes(head[3:], "big") >> 5 & 0x1FFF)


def _missing_bytes(source: Source) -> int | None:
    """How many fewer a WAV, Wave64 or AIFF file has than it says. FFmpeg would not tell."""
    head = bytes_of(source, 0, 24)
    match head[:4]:
        case b"RIFF":
            stated = 8 + int.from_bytes(head[4:8], "little")
        case b"FORM":
            stated = 8 + int.from_bytes(head[4:8], "big")
        case b"riff":
            stated = int.from_bytes(head[16:], "little")
        case _:
            return None
    return 0 if any(stated - 8 in sizes for sizes in _NO_SIZE) else stated - size_of(source)


def _matroska_length(container: InputContainer, stream: AudioStream) -> float:
    """The container's length is its longest stream's, which may be the pictures'."""
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) - start_of(stream)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0


def _states_length(source: Source, format_name: str, first_byte: int) -> bool:
    if format_name != "mp3":
        return format_name != "aac"
    start = max(0, first_byte - _LONGEST_MP3_FRAME)
    return bool(_MP3_HEADER.search(bytes_of(source, start, first_byte - start)))
