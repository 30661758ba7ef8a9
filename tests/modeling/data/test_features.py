import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from annotation.audio import write_audio
from annotation.collections import create_collection
from annotation.ingest import ingest_folder
from annotation.models import Clip
from jobs.errors import InputError
from modeling.data.features import clip_features, file_features, sound_source
from modeling.models.features import CachedFeatures
from modeling.numerics.features import GROUPS
from tests.support import missing


@pytest.fixture
def song(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, 3 * 22_050)
    write_audio(tmp_path / "a.wav", noise * np.linspace(0.1, 1, len(noise)), 22_050)
    return tmp_path / "a.wav"


@pytest.fixture
def clip_ids(collection, song):
    return ingest_folder(collection, song, seconds=1).clip_ids


@pytest.fixture
def computed(monkeypatch):
    """The name of each group, every time that it is computed."""
    names = []
    for name, group in GROUPS.items():

        def counting(sound, name=name, compute=group.compute):
            names.append(name)
            return compute(sound)

        monkeypatch.setitem(GROUPS, name, replace(group, compute=counting))
    return names


def test_rows_follow_the_clips_asked_for_and_equal_those_of_the_file(collection, clip_ids, song):
    mute = Clip.objects.create(collection=collection, key="no audio")
    found = clip_features(collection, [clip_ids[2], mute.pk, clip_ids[0]], kind="paper")
    assert found.present.tolist() == [True, False, True]
    assert found.blocks == {"timbre": 189, "rhythm": 200}
    direct = file_features(song, [(2, 1), (0, 1)], signature=found.signature)
    assert np.array_equal(found.X[[0, 2]], direct.X)


@pytest.mark.embedded
def test_nothing_is_computed_twice_even_in_another_collection(collection, clip_ids, song, computed):
    clip_features(collection, clip_ids, kind="paper")
    first = clip_features(collection, clip_ids, kind="rich")
    other = create_collection("Other")
    again = clip_features(other, ingest_folder(other, song, seconds=1).clip_ids, kind="rich")
    assert sorted(computed) == sorted(3 * list(GROUPS))
    assert np.array_equal(first.X, again.X)


def test_a_new_version_is_computed_afresh_and_an_old_model_is_told(collection, clip_ids, computed):
    old = clip_features(collection, clip_ids, kind="paper")
    GROUPS["rhythm"] = replace(GROUPS["rhythm"], version=99)  # The fixture puts it back.
    computed.clear()
    clip_features(collection, clip_ids, kind="paper")
    assert computed == 3 * ["rhythm"]
    with pytest.raises(InputError, match="Train it again"):
        clip_features(collection, clip_ids, signature=old.signature)


def test_cancelling_keeps_what_was_done(collection, clip_ids):
    def cancel(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        clip_features(collection, clip_ids, kind="paper", progress=cancel)
    assert CachedFeatures.objects.count() == 2


@pytest.mark.parametrize("suffix", [".mp3", ".ogg"])
def test_a_kept_clip_has_the_same_features_alone_as_among_its_tracks(collection, tmp_path, suffix):
    noise = np.random.default_rng(0).normal(0, 0.1, 8 * 22_050)
    soundfile.write(tmp_path / f"a{suffix}", noise * np.linspace(0.1, 1, len(noise)), 22_050)
    ids = ingest_folder(collection, tmp_path, clips=7, seconds=1, keep_audio=True).clip_ids
    together = clip_features(collection, ids, kind="paper").X
    CachedFeatures.objects.all().delete()
    alone = [clip_features(collection, [pk], kind="paper").X[0] for pk in ids]
    assert np.array_equal(together, alone)
    assert len(np.unique(together, axis=0)) == 7


def test_a_lost_file_is_named(collection, clip_ids):
    clip = Clip.objects.get(pk=clip_ids[1])
    clip.audio.storage.delete(clip.audio.name)
    with pytest.raises(InputError, match="clip a@1 is missing"):
        clip_features(collection, clip_ids)


def test_imported_features_stand_in_for_audio(collection, song):
    assert sound_source(collection) is None
    with pytest.raises(InputError, match="neither audio nor imported features"):
        clip_features(collection, [])
    x, _, z = (Clip.objects.create(collection=collection, key=key) for key in "xyz")
    batch = collection.batches.create(published=True, feature_names=["mfcc_0", "mfcc_1", "tonal.a"])
    for clip, values in [(z, [1, 2, 3]), (x, [4, 5, 6])]:
        batch.features.create(clip=clip, vector=np.array(values, "<f4").tobytes())
    assert sound_source(collection) == "imported"
    ids = collection.clips.order_by("key").values_list("pk", flat=True)
    found = clip_features(collection, list(ids), kind="paper")
    assert found.X.tolist() == [[4, 5, 6], [0, 0, 0], [1, 2, 3]]
    assert (found.present.tolist(), found.blocks) == ([True, False, True], {"mfcc": 2, "tonal": 1})
    with pytest.raises(InputError, match="cannot hear audio"):
        file_features(song, [(0, 1)], signature=found.signature)


def tiny_encoder(family, folder, seed=0):
    """A randomly initialised model, saved as a download would be."""
    try:
        import torch
        import transformers as hub
        from tokenizers.pre_tokenizers import ByteLevel
    except ImportError:
        missing("Install transformers to test the pretrained encoders.")
    torch.manual_seed(seed)
    small = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    if family == "whisper":
        sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
        both = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in sizes.items()}
        config, extractor = hub.WhisperConfig(d_model=16, **both), hub.WhisperFeatureExtractor()
    elif family == "clap":
        audio = {"hidden_size": 32, "patch_embeds_hidden_size": 4, "depths": [1] * 4}
        config = hub.ClapConfig(
            text_config=small | {"vocab_size": 261, "intermediate_size": 16},
            audio_config=audio | {"num_attention_heads": [1] * 4},
            projection_dim=32,
        )
        extractor = hub.ClapFeatureExtractor(truncation="rand_trunc")
        tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
        vocabulary = {token: number for number, token in enumerate(tokens)}
        hub.RobertaTokenizer(vocab=vocabulary, merges=[]).save_pretrained(folder)
    else:
        config = hub.Wav2Vec2Config(**small, intermediate_size=16, conv_dim=[8] * 7)
        extractor = hub.Wav2Vec2FeatureExtractor()
    hub.AutoModel.from_config(config).save_pretrained(folder)
    extractor.save_pretrained(folder)
    return f"encoder:{folder}"


@pytest.mark.parametrize("family", ["whisper", "clap", "wav2vec2"])
@pytest.mark.embedded
def test_an_encoder_adds_its_embedding(collection, clip_ids, song, tmp_path, family):
    found = clip_features(collection, clip_ids, kind=tiny_encoder(family, tmp_path / family))
    assert list(found.blocks) == [*GROUPS, "encoder"]
    embeddings = found.X[:, -found.blocks["encoder"] :]
    assert embeddings.shape == (3, 32)
    assert np.isfinite(embeddings).all()
    assert not np.array_equal(embeddings[0], embeddings[2])
    again = file_features(song, [(2, 1)], signature=found.signature)
    assert again.X[0] == pytest.approx(found.X[2], abs=1e-5)


def test_encoders_are_told_apart_by_their_weights(collection, clip_ids, tmp_path):
    kinds = [tiny_encoder("wav2vec2", tmp_path / f"{n}", seed) for n, seed in enumerate([0, 0, 1])]
    found = [clip_features(collection, clip_ids[:1], kind=kind).signature for kind in kinds]
    first, copy, other = (json.loads(signature)["groups"] for signature in found)
    assert first == copy != other
    with pytest.raises(InputError, match="cannot be loaded"):
        clip_features(collection, clip_ids, kind=f"encoder:{tmp_path}")
    with pytest.raises(InputError, match="not a folder here, and could not be downloaded"):
        clip_features(collection, clip_ids, kind=f"encoder:{tmp_path / 'missing'}")
