"""What listeners answered to questions about a track or a clip, for its page."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from annotation.models import Clip, Collection, Track
from annotation.questions import Scene
from annotation.questions.pooling import Given, describe, during
from annotation.questions.summaries import Responses
from annotation.questions.timeline import last_mark, span_rows


def describe_track(collection: Collection, track: Track, clips: Sequence[Clip]) -> dict[str, Any]:
    """`length` is in seconds, and takes in every clip and span."""
    responses = Responses(collection)
    given, left_out = responses.about(clips, track.pk)
    placed = [clip for clip in clips if clip.offset is not None]
    # The spans of a clip with no offset have no place on the track.
    timed = {
        key: [each for each in answers if not each.clip or each.scene.offset is not None]
        for key, answers in given.items()
    }
    ends = ((clip.offset or 0) + (clip.duration or 0) for clip in placed)
    length = max([track.duration or 0, last_mark(timed), *ends])
    figures = [describe(q, given[key]) for key, q in responses.questions.items() if given[key]]
    # Tags stand beside each clip already.
    untagged = [
        q for key, q in responses.questions.items() if given[key] and "tag" not in q.columns
    ]
    by_clip: dict[tuple[str, str], list[Given]] = defaultdict(list)
    for question in untagged:
        for each in given[question.key]:
            by_clip[each.clip, question.key].append(each)
    return {
        "length": length,
        "spans": span_rows(timed, placed, start=0, end=length),
        "figures": figures,
        "left_out": left_out,
        "untagged": untagged,
        "by_clip": [
            (clip, [describe(question, by_clip[clip.key, question.key]) for question in untagged])
            for clip in clips
            if any(by_clip[clip.key, question.key] for question in untagged)
        ],
    }


def describe_clip(collection: Collection, clip: Clip) -> dict[str, Any]:
    """An answer for the whole track holds for it too, and so do its spans that reach the clip."""
    responses, scene = Responses(collection), Scene(clip.offset, clip.duration)
    given, left_out = responses.about([clip], clip.track_id)
    for answers in given.values():
        for place, each in enumerate(answers):
            if not each.clip:
                rows = each.rows if clip.offset is not None else [r for r in each.rows if not r.end]
                answers[place] = each._replace(rows=during(rows, scene))
    start = clip.offset or 0
    end = start + clip.duration if clip.duration else max(start, last_mark(given))
    return {
        "length": end - start,
        "left_out": left_out,
        "spans": span_rows(given, [clip], start=start, end=end),
        "figures": [
            describe(q, given[key]) for key, q in responses.questions.items() if given[key]
        ],
    }
