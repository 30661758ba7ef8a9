"""Whether a time span reaches a clip, for listeners' spans and experts' alike."""


def reaches(start: int, end: int, *, offset: float, duration: float | None) -> bool:
    """The span is in milliseconds and the clip in seconds, both from the start of the track.

    A span that only touches the clip does not reach it. One with no length is a moment, and a
    clip of unknown length runs to the end of the track.
    """
    if duration and start >= round(1000 * (offset + duration)):
        return False
    return max(end, start + 1) > round(1000 * offset)
