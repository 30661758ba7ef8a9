"""Time spans that were given for a whole track, placed on the clips that they reach."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy import sparse

from annotation.models import Collection, Response
from annotation.questions.reach import reaches
from annotation.vocabulary.identity import TagName, find_tags
from modeling.data.columns import CHUNK
from modeling.numerics.answers import Answers


def place_spans(
    collection: Collection,
    answers: Answers,
    *,
    answer_ids: np.ndarray,
    clip_ids: np.ndarray,
    tag_ids: np.ndarray,
) -> tuple[Answers, np.ndarray]:
    """Each whole-track answer with spans becomes one for each of the track's clips.

    A tag with spans holds where one of them overlaps the clip, and any other tag holds throughout.
    Also returns the row of `answers` that each row came from.
    """
    spans = _read_spans(collection, answer_ids, tag_ids) if answers.whole_track.any() else {}
    placed = collection.clips.published().exclude(track=None) if spans else collection.clips.none()
    times = {
        pk: (offset, duration)
        for pk, offset, duration in placed.values_list("pk", "offset", "duration")
        if offset is not None
    }
    clips_of = defaultdict(list)
    for clip in np.flatnonzero(np.isin(clip_ids, list(times))).tolist():
        clips_of[answers.track[clip]].append(clip)
    split = [row for row in sorted(spans) if answers.track[answers.clip[row]] in clips_of]
    kept = np.delete(np.arange(answers.n_answers), split)
    if not split:
        return answers, kept

    sources, clips, absent = kept.tolist(), answers.clip[kept].tolist(), []
    for row in split:
        for clip in clips_of[answers.track[answers.clip[row]]]:
            offset, duration = times[clip_ids[clip]]
            absent += [
                (len(sources), column)
                for column, own in spans[row].items()
                if not any(reaches(*span, offset=offset, duration=duration) for span in own)
            ]
            sources.append(row)
            clips.append(clip)
    some = answers.select(sources)
    cells = np.array(absent, np.int64).reshape(-1, 2).T
    gone = sparse.csr_array((np.ones(len(absent), np.float32), tuple(cells)), some.tags.shape)
    tags = sparse.csr_array(some.tags - some.tags * gone)
    tags.eliminate_zeros()
    whole = some.whole_track & (np.arange(len(sources)) < len(kept))
    return replace(some, tags=tags, clip=np.array(clips), whole_track=whole), np.array(sources)


def _read_spans(
    collection: Collection, answer_ids: np.ndarray, tag_ids: np.ndarray
) -> dict[int, dict[int, list[tuple[int, int]]]]:
    """Milliseconds, by row and column."""
    whole = collection.answers.accepted().filter(clip=None)
    timed = Response.objects.filter(answer__in=whole).exclude(start=None)
    by_text = defaultdict(list)
    for text, answer, start, end in timed.values_list("tag", "answer", "start", "end").iterator(
        CHUNK
    ):
        if start is not None and end is not None:
            by_text[text].append((answer, start, end))
    if not by_text:
        return {}
    row_of = {pk: row for row, pk in enumerate(answer_ids.tolist())}
    column_of = {pk: column for column, pk in enumerate(tag_ids.tolist())}
    spans: dict[int, dict[int, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
    for name, tag in find_tags(collection, map(TagName, by_text)).items():
        for answer, start, end in by_text[name.text]:
            if answer in row_of and tag.tag_id in column_of:
                spans[row_of[answer]][column_of[tag.tag_id]].append((start, end))
    return spans
