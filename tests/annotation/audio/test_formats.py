"""A planted signal is found at its recorded place in every format that is accepted."""

import io
from unittest import mock

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import butter, correlate, resample_poly, sosfilt

from annotation.audio import AudioError, AudioReader, cut_track, probe, read_audio, write_audio
from annotation.audio.files import _OPTIONS
from annotation.audio.ogg import scan_vorbis

RATE, SECONDS = 8_000, 12
_BAND = butter(4, [200, 1500], "band", fs=RATE, output="sos")
#: Noise matches itself at one moment only.
PLANTED = 0.2 * sosfilt(_BAND, np.random.default_rng(0).normal(size=SECONDS * RATE))


def by_ffmpeg(container, codec, rate=48_000, channels=2, video=False):
    def write():
        samples = np.tile(resample_poly(PLANTED, rate, RATE), (channels, 1)).astype(np.float32)
        frame = av.AudioFrame.from_ndarray(samples, "fltp", ["mono", "stereo"][channels - 1])
        frame.sample_rate, frame.pts = rate, 0
        buffer = io.BytesIO()
        with av.open(buffer, "w", container) as file:
            pictures = video and file.add_stream("mpeg4", rate=1, width=16, height=16)
            stream = file.add_stream(codec, rate=rate, layout=frame.layout.name)
            if video:  # They outlast the sound.
                for second in range(SECONDS + 3):
                    picture = av.VideoFrame(16, 16)
                    picture.pts = second
                    file.mux(pictures.encode(picture))
            file.mux(stream.encode(frame) + stream.encode(None))
        return buffer.getvalue()

    return write


def by_libsndfile(container, subtype):
    def write():
        buffer = io.BytesIO()
        soundfile.write(buffer, PLANTED, RATE, subtype, format=container)
        return buffer.getvalue()

    return write


def with_byte_rate(write, stated=16_000):
    """FFmpeg 5 states 16,000 bytes a second for every kind of ADPCM."""
    return lambda: (data := write())[:28] + stated.to_bytes(4, "little") + data[32:]


WRITERS = {
    "wav": by_ffmpeg("wav", "pcm_s16le"),
    "wav 24-bit": by_ffmpeg("wav", "pcm_s24le"),
    "wav with a wrong byte rate": with_byte_rate(by_ffmpeg("wav", "pcm_s16le"), 50_000),
    "wav IMA ADPCM": with_byte_rate(by_ffmpeg("wav", "adpcm_ima_wav", 44_100)),
    "wav IMA ADPCM mono": with_byte_rate(by_ffmpeg("wav", "adpcm_ima_wav", 22_050, 1)),
    "wav Microsoft ADPCM": with_byte_rate(by_ffmpeg("wav", "adpcm_ms", 44_100)),
    "wav Yamaha ADPCM": with_byte_rate(by_ffmpeg("wav", "adpcm_yamaha", 8_000, 1)),
    "wav Flash ADPCM": by_ffmpeg("wav", "adpcm_swf", 22_050),
    "wav G.722": by_ffmpeg("wav", "g722", 16_000, 1),
    "wav MP3": by_ffmpeg("wav", "libmp3lame"),
    **{
        f"wav {subtype}": by_libsndfile("WAV", subtype)
        for subtype in ("FLOAT", "ULAW", "ALAW", "GSM610", "G721_32", "NMS_ADPCM_32")
    },
    "rf64": by_libsndfile("RF64", "PCM_16"),
    "w64": by_libsndfile("W64", "PCM_16"),
    "w64 IMA ADPCM": by_libsndfile("W64", "IMA_ADPCM"),
    "aiff": by_libsndfile("AIFF", "PCM_16"),
    "aiff IMA ADPCM": by_libsndfile("AIFF", "IMA_ADPCM"),
    "aiff GSM": by_libsndfile("AIFF", "GSM610"),
    "sphere": by_libsndfile("NIST", "PCM_16"),
    "sphere ULAW": by_libsndfile("NIST", "ULAW"),
    "au": by_libsndfile("AU", "PCM_16"),
    "caf": by_libsndfile("CAF", "PCM_16"),
    "caf ALAC": by_libsndfile("CAF", "ALAC_16"),
    "flac": by_libsndfile("FLAC", "PCM_16"),
    "mp3": by_ffmpeg("mp3", "libmp3lame"),
    "mp2": by_ffmpeg("mp2", "mp2"),
    "aac": by_ffmpeg("adts", "aac", 24_000, 1),
    "ogg Vorbis": by_libsndfile("OGG", "VORBIS"),
    "ogg Opus": by_ffmpeg("ogg", "libopus", channels=1),
    "ogg FLAC": by_ffmpeg("ogg", "flac"),
    "m4a": by_ffmpeg("ipod", "aac", 24_000, 1),
    "m4a ALAC": by_ffmpeg("ipod", "alac"),
    "mp4 video": by_ffmpeg("mp4", "aac", 24_000, 1, video=True),
    "mov video": by_ffmpeg("mov", "pcm_s16le", video=True),
    "webm": by_ffmpeg("webm", "libopus", channels=1),
    "mka": by_ffmpeg("matroska", "flac"),
    "mkv video": by_ffmpeg("matroska", "ac3", video=True),
}
#: These do not say how long their encoder's delay is, so no player can take it off.
DELAYED = {"wav MP3", "mp2", "aac"}


@pytest.fixture(scope="module")
def files():
    return {name: write() for name, write in WRITERS.items()}


def position_of(samples):
    return correlate(PLANTED, samples, mode="valid").argmax() / RATE


@pytest.mark.parametrize("name", WRITERS)
def test_each_stretch_and_clip_holds_what_was_planted_there(files, name):
    tolerance = 0.05 if name in DELAYED else 0.003
    with AudioReader(files[name]) as reader:
        for offset in (7.3, 8.3, 8.4, 0.2, 10.9, 1.95, 4.55, 5.77):
            samples = reader.read(offset, 1.0, sample_rate=RATE)[0]
            assert len(samples) == RATE
            assert position_of(samples) == pytest.approx(offset, abs=tolerance)
    track = cut_track(files[name], clips=3, seconds=1)
    assert track.info.duration == pytest.approx(SECONDS, abs=0.2)
    assert not track.info.truncated
    for clip in track.clips:
        heard = read_audio(clip.data, sample_rate=RATE)
        assert position_of(heard) == pytest.approx(clip.offset, abs=tolerance)


def test_no_accepted_format_goes_untested(files):
    tested = set()
    for data in files.values():
        with av.open(io.BytesIO(data)) as container:
            tested.add(container.format.name.partition(",")[0])
    assert tested == set(_OPTIONS["format_whitelist"].split(","))


@pytest.mark.parametrize(
    "name", ["wav", "wav IMA ADPCM", "rf64", "w64", "aiff", "sphere", "au", "flac", "mp3", "webm"]
)
def test_a_file_cut_in_half_is_said_to_be_cut_short(files, name):
    info = probe(files[name][: len(files[name]) // 2])
    assert info.truncated
    assert info.duration == pytest.approx(SECONDS / 2, abs=1.5)


@pytest.mark.parametrize("name", ["aac", "ogg Vorbis", "ogg Opus", "ogg FLAC"])
def test_a_file_that_states_no_length_is_known_to_be_cut_by_its_last_piece(files, name):
    data = files[name]
    assert all(probe(data[: len(data) * n // 7]).truncated for n in (4, 5, 6))
    assert probe(data[:-1]).truncated
    assert not probe(data + b"TAG" + bytes(125)).truncated


def test_an_ogg_file_whose_last_page_is_not_marked_is_cut_only_if_more_was_to_come(files):
    data = files["ogg Opus"]
    unmarked = data[: data.rfind(b"OggS")]
    assert not probe(unmarked).truncated
    assert probe(unmarked + bytes(500)).truncated


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(0, 1), st.binary(max_size=9), st.sampled_from([0, 1, 9, 5000]), st.booleans())
def test_reading_vorbis_by_the_page_gives_what_ffmpeg_does(files, place, junk, lost, chained):
    whole = files["ogg Vorbis"]
    assert scan_vorbis(io.BytesIO(whole))
    at = round(place * len(whole))
    data = whole[:at] + junk + whole[at + lost :] + whole * chained

    def outcome():
        try:
            return probe(data)
        except AudioError as error:
            return error.reason

    with mock.patch("annotation.audio.probing.scan_vorbis", return_value=None):
        expected = outcome()
    assert outcome() == expected


@pytest.mark.parametrize("size", [0x7FFF_F024, 0x8000_0024, 0xFFFF_FFFF])
def test_a_wav_file_that_was_written_to_a_pipe_is_not_cut_short(files, size):
    assert not probe(b"RIFF" + size.to_bytes(4, "little") + files["wav"][8:]).truncated


def test_an_mp3_file_that_states_no_length_is_not_cut_short():
    quiet_then_loud = np.concatenate([np.zeros(2 * RATE), PLANTED])
    buffer = io.BytesIO()
    soundfile.write(buffer, quiet_then_loud, RATE, format="MP3", bitrate_mode="VARIABLE")
    data = buffer.getvalue().replace(b"Xing", bytes(4), 1)
    with av.open(io.BytesIO(data)) as container:
        assert container.duration / 1e6 > probe(data).duration + 2  # FFmpeg's guess.
    assert not probe(data).truncated


def test_a_video_without_sound_is_not_called_damaged():
    buffer = io.BytesIO()
    with av.open(buffer, "w", "matroska") as file:
        pictures = file.add_stream("mpeg4", rate=1, width=16, height=16)
        file.mux(pictures.encode(av.VideoFrame(16, 16)) + pictures.encode(None))
    with pytest.raises(AudioError, match="pictures but no sound"):
        probe(buffer.getvalue())


@pytest.mark.parametrize("gains", [(1, -1), (1, -0.9), (1, -1) * 5, (1, 1), (1, 0), (1, -0.2)])
def test_channels_in_opposite_phase_do_not_cancel(tmp_path, gains):
    soundfile.write(tmp_path / "a.wav", np.outer(PLANTED, gains), RATE)
    (clip,) = cut_track(tmp_path / "a.wav", clips=1, seconds=2).clips
    heard = read_audio(clip.data, sample_rate=RATE)
    cancels = abs(np.mean(gains)) < 0.1
    expected = np.mean(np.abs(gains) if cancels else gains)
    if len(gains) > 8:  # They are averaged, and that one channel is shared between two.
        expected /= np.sqrt(2)
    assert heard.std() / PLANTED.std() == pytest.approx(expected, rel=0.1)


def test_models_hear_the_same_whichever_way_a_channel_is_wired(tmp_path):
    from modeling.numerics.features.groups import extract_track

    write_audio(tmp_path / "same.wav", [PLANTED, PLANTED], RATE)
    write_audio(tmp_path / "opposed.wav", [PLANTED, -PLANTED], RATE)
    same, opposed = (
        extract_track(tmp_path / name, [(1, 2)], groups=["timbre"])["timbre"]
        for name in ("same.wav", "opposed.wav")
    )
    assert opposed == pytest.approx(same, abs=0.01)
