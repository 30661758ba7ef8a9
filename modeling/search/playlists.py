"""Results as an M3U playlist of the tracks' own files."""

from collections.abc import Sequence
from pathlib import Path

from annotation.ingest._files import UPLOADED, on_disk
from annotation.library.paths import distinct_paths
from annotation.models import Collection, Track

MEDIA_TYPE = "audio/x-mpegurl; charset=utf-8"


def write_playlist(
    collection: Collection, clip_ids: Sequence[int], *, absolute: bool = False
) -> tuple[str, int]:
    """The text, with each clip's track once and in order, and how many results have no file.

    Paths are as `distinct_paths` gives them. With `absolute` they are whole where that is known,
    which is for someone on this machine.
    """
    clips = collection.clips.select_related("track__artist").in_bulk(clip_ids)
    found = dict.fromkeys(clips[pk].track or clips[pk] for pk in clip_ids if pk in clips)
    paths, lines = distinct_paths(collection), ["#EXTM3U"]
    for track in (each for each in found if isinstance(each, Track)):
        location = _location(track, paths.get(track.pk, ""), absolute=absolute)
        # A line break would end the entry, and no way to escape one is agreed.
        if len(location.splitlines()) == 1:
            name = f"{track.artist} - {track}" if track.artist else str(track)
            lines += [f"#EXTINF:{round(track.duration or -1)},{' '.join(name.split())}", location]
    return "\n".join(lines) + "\n", len(found) - len(lines) // 2


def _location(track: Track, path: str, *, absolute: bool) -> str:
    if absolute and track.path and track.folder not in ("", UPLOADED):
        place = Path(track.folder, track.path)
        return str(on_disk(place) or place)
    # A player takes the first for a comment, and the second for a URL.
    odd = path.startswith(("#", " ")) or ":" in path.partition("/")[0]
    return "./" * odd + path
