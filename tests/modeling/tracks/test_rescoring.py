import numpy as np
import pytest

from modeling.models import Layer
from modeling.training.actions import active_model
from modeling.training.scores import model_tags, read_scores
from tests.modeling.search.test_new_files import listening, save, sound  # noqa: F401


@pytest.mark.parametrize("answered", [True, False])
def test_a_track_with_new_audio_is_heard_again(listening, command, tmp_path, answered):  # noqa: F811
    clip, model = listening.clips.get(track__key="hum-0"), active_model(listening)
    if not answered:
        clip.answers.all().delete()
    others = list(listening.clips.exclude(pk=clip.pk).values_list("pk", flat=True))
    (hiss,) = (tag.column for tag in model_tags(model) if tag.label == "hiss")

    def scores(layer):
        return read_scores(model, layer, [clip.pk, *others])[:, hiss]

    heard, inferred = scores(Layer.SOUND), scores(Layer.INFERRED)
    new = save(tmp_path / "new.wav", sound("hiss", 2, 99))
    command("edit_track", "-c", "Songs", "hum-0", "--audio", new, "--answers", "keep", "--yes")
    assert heard[0] < 0.5 < scores(Layer.SOUND)[0]
    assert np.allclose(scores(Layer.SOUND)[1:], heard[1:], atol=0.01)
    assert inferred[0] < scores(Layer.INFERRED)[0]
    # The listener who called it a hum still counts.
    assert (scores(Layer.INFERRED)[0] < scores(Layer.SOUND)[0]) == answered
