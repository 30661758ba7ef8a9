"""What an ingest did."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from annotation.text import counted


class Remark(NamedTuple):
    """Something to say about one file. `problem` is one word, `reason` a phrase for people."""

    file: str
    problem: str
    reason: str


@dataclass
class IngestReport:
    #: Tracks that got audio, and the clips that did.
    tracks: int = 0
    clip_ids: list[int] = field(default_factory=list)
    #: Files that an earlier ingest had put in.
    unchanged: int = 0
    left_out: list[Remark] = field(default_factory=list)
    #: Files that went in, but that someone should listen to.
    warnings: list[Remark] = field(default_factory=list)
    #: Unchanged tracks that were now stored whole.
    kept: int = 0
    #: Tags that the files' genres added.
    genres: int = 0
    #: With `sync`: tracks that were found elsewhere, and those whose files had new tags.
    moved: int = 0
    retagged: int = 0
    #: The IDs of tracks whose files were deleted, and folders that only look as if theirs were.
    gone: list[str] = field(default_factory=list)
    held_back: list[Remark] = field(default_factory=list)
    #: Each track of `gone`, as people know it.
    gone_names: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        added = f"{counted(self.tracks, 'track')} and {counted(len(self.clip_ids), 'clip')}"
        return self._after(f"Added {added}.")

    @property
    def forecast(self) -> str:
        """The summary of a dry run."""
        return self._after(f"Would add up to {counted(self.tracks, 'track')}.")

    def _after(self, opening: str) -> str:
        parts = [opening]
        if self.unchanged:
            parts.append(f"Already in: {counted(self.unchanged, 'file')}.")
        if self.kept:
            parts.append(f"Now kept whole: {counted(self.kept, 'track')}.")
        if self.genres:
            parts.append(f"Tags from genres: {self.genres:,}.")
        followed = {"Moved": self.moved, "Retagged": self.retagged, "Gone": len(self.gone)}
        parts += [f"{name}: {counted(n, 'file')}." for name, n in followed.items() if n]
        if self.left_out:
            parts.append(f"Left out: {counted(len(self.left_out), 'file')}.")
        return " ".join(parts)

    @property
    def facts(self) -> dict[str, Any]:
        return {
            "tracks": self.tracks,
            "clips": len(self.clip_ids),
            "unchanged": self.unchanged,
            "moved": self.moved,
            "retagged": self.retagged,
            "gone": self.gone,
            "left_out": [remark._asdict() for remark in self.left_out],
            "warnings": [remark._asdict() for remark in self.warnings],
        }

    @property
    def lines(self) -> list[str]:
        return [
            *(f"Left out {file} ({problem}): {reason}." for file, problem, reason in self.left_out),
            *(f"Kept {file}, but {reason}." for file, _, reason in self.warnings),
            *(f"Gone: {name}." for name in self.gone_names),
            *(
                f"No track counts as gone from {folder}: {reason}, as if a disk were not mounted."
                for folder, _, reason in self.held_back
            ),
        ]
