"""Finding the audio files in a folder, and naming their tracks."""

import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from jobs.errors import InputError

FORMATS = "MP3, WAV, AIFF, FLAC, Ogg, Opus and M4A"
EXTENSIONS = frozenset(
    {".mp3", ".wav", ".wave", ".aif", ".aiff", ".aifc", ".flac", ".ogg", ".oga", ".opus", ".m4a"}
)
_VIDEO = frozenset({".3gp", ".avi", ".flv", ".m4v", ".mkv", ".mov", ".mpg", ".mts", ".ogv", ".wmv"})
#: Sound in other forms. These are tried and reported; artwork and playlists are passed over.
OTHER_EXTENSIONS = _VIDEO | frozenset(
    {".aac", ".ac3", ".amr", ".ape", ".au", ".bwf", ".caf", ".dff", ".dsf", ".dts", ".m4b", ".m4p"}
    | {".mid", ".midi", ".mka", ".mp2", ".mp4", ".mpc", ".mpga", ".nist", ".rf64", ".shn", ".sph"}
    | {".spx", ".tta", ".w64", ".weba", ".webm", ".wma", ".wv"}
)
#: Stands for the folder of a file that came through a browser or the API.
UPLOADED = "uploaded"


@dataclass(frozen=True)
class AudioFile:
    #: Its path under the folder that was given, with forward slashes.
    name: str
    #: Gives its path on this machine, or its bytes.
    fetch: Callable[[], Path | bytes]
    #: Why the system would not list it, if this is a subfolder.
    unreadable: str = ""
    #: The absolute path of the folder that was given.
    folder: str = UPLOADED
    #: The folder that was chosen in a browser. It begins `name`, and is no part of the ID.
    top: str = ""

    @property
    def key(self) -> str:
        """Its track's ID."""
        return key_of(self.name.removeprefix(f"{self.top}/"))


def key_of(name: str) -> str:
    return str(PurePosixPath(name).with_suffix(""))


def root_of(folder: Path) -> str:
    """How a track records the folder that it was found under."""
    return tidy_name(os.path.abspath(folder))  # noqa: PTH100 - a link's target may change.


def on_disk(place: Path) -> Path | None:
    """The file or folder whose tidy name this is. A link counts even if it leads nowhere."""
    if os.path.lexists(place):
        return place
    if not str(place).isascii() and place.parent != place and (parent := on_disk(place.parent)):
        with suppress(OSError):
            return next((p for p in parent.iterdir() if tidy_name(p.name) == place.name), None)
    return None


def is_music(name: str) -> bool:
    """Hidden files are not: macOS leaves a `._song.mp3` beside every song on a foreign disk."""
    path = PurePosixPath(name)
    hidden = path.name.startswith("._") or any(map(_is_litter, path.parent.parts))
    return not hidden and path.suffix.lower() in EXTENSIONS | OTHER_EXTENSIONS


def tidy_name(name: str) -> str:
    """A name that any database can hold, and that is the same from macOS as from Linux."""
    raw = name.replace("\0", "").encode("utf-8", "surrogateescape")
    try:
        return unicodedata.normalize("NFC", raw.decode())
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def find_files(folder: Path) -> list[AudioFile]:
    """The music under `folder`, and the subfolders that cannot be read. A file may stand for it."""
    if not folder.exists():
        raise InputError(f"{folder}: there is no such folder.")
    refusals: list[OSError] = []
    root = folder if folder.is_dir() else folder.parent
    paths = sorted(_walk(folder, refusals.append)) if folder.is_dir() else [folder]

    def name_of(path: Path) -> str:
        return tidy_name(path.relative_to(root).as_posix())

    where = root_of(root)
    named = ((name_of(path), path) for path in paths)
    files = [AudioFile(name, path.absolute, "", where) for name, path in named if is_music(name)]
    if not files and refusals:
        raise InputError(f"{refusals[0].filename}: cannot be read ({refusals[0].strerror}).")
    if not files:
        raise InputError(f"{folder}: there are no audio files in it. Earmark reads {FORMATS}.")
    for error in refusals:
        path = Path(error.filename)
        reason = f"the folder cannot be read ({error.strerror})"
        files.append(AudioFile(f"{name_of(path)}/", path.absolute, reason, where))
    return in_order(files)


def in_order(files: Iterable[AudioFile]) -> list[AudioFile]:
    """By name, with videos last, so that `song.mp3` gets its ID and not `song.mkv`."""
    return sorted(files, key=lambda f: (PurePosixPath(f.name).suffix.lower() in _VIDEO, f.name))


def _is_litter(folder: str) -> bool:
    # An album may well begin with dots ("...And Justice for All"), so only a single one hides.
    hidden = folder.startswith(".") and not folder.startswith("..")
    return hidden or folder in ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def _walk(folder: Path, refused: Callable[[OSError], None]) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=refused):
        if (real := Path(parent).resolve()) in seen:  # Links can form a loop.
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _is_litter(name))
        yield from (Path(parent, name) for name in names)
