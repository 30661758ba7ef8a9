"""Dropping what models heard in clips whose audio is replaced, so that they listen again."""

from collections.abc import Sequence

import numpy as np

from annotation.models import Collection


def forget_scores(collection: Collection, clip_ids: Sequence[int]) -> None:
    """Blocks are changed in place, since their order says which scores are newest."""
    if not clip_ids:
        return
    for model in collection.trained_models.only("signature", "collection"):
        near = model.blocks.filter(first_clip__lte=max(clip_ids), last_clip__gte=min(clip_ids))
        for block in near if model.hears_audio else ():
            clips = np.frombuffer(block.clips, "<i8")
            kept = ~np.isin(clips, clip_ids)
            if not kept.any():
                block.delete()
            elif not kept.all():
                scores = np.frombuffer(block.scores, "<f2").reshape(len(clips), -1)
                block.clips, block.scores = clips[kept].tobytes(), scores[kept].tobytes()
                block.save(update_fields=["clips", "scores"])
