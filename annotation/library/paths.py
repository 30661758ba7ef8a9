"""The paths by which playlists and sheets name tracks' files. No two tracks get the same one."""

from collections import Counter
from pathlib import PurePosixPath

from annotation.ingest._files import UPLOADED
from annotation.models import Collection


def distinct_paths(collection: Collection) -> dict[int, str]:
    """By track ID. A track is left out if it has no file, or nothing tells its file from another.

    Where two folders hold one name, every path starts with its folder's name, so that all are still
    under one place. A file that was uploaded alone has no folder, and its album stands for it.
    """
    tracks = collection.tracks.exclude(path="").values_list("pk", "path", "folder", "album__name")
    paths = {pk: path for pk, path, _, _ in tracks}
    if len(set(paths.values())) == len(paths):
        return paths
    distinct = _unshared(paths)
    roots = {folder for _, _, folder, _ in tracks} - {"", UPLOADED}
    prefixes = {root: _prefix(PurePosixPath(root), roots) for root in roots}
    longer = {}
    for pk, path, folder, album in tracks:
        guess = "" if "/" in path or not (album or "").strip(". ") else album.replace("/", "_")
        prefix = prefixes.get(folder, guess)
        if prefix or pk in distinct:
            longer[pk] = str(PurePosixPath(prefix, path))
    return _unshared(longer)


def _prefix(folder: PurePosixPath, roots: set[str]) -> str:
    """Its name, after those of the added folders that it lies in."""
    outermost = [each for each in (folder, *folder.parents) if str(each) in roots][-1]
    return str(folder.relative_to(outermost.parent))


def _unshared(paths: dict[int, str]) -> dict[int, str]:
    uses = Counter(paths.values())
    return {pk: path for pk, path in paths.items() if uses[path] == 1}
