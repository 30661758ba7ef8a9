"""Giving a track other audio. The old goes only in the transaction that stores the new."""

from annotation.audio import AudioError, probe
from annotation.audit import record_decision
from annotation.ingest._cutting import cut_plan, plan_clips
from annotation.ingest._files import AudioFile
from annotation.ingest._ingest import clips_ingested
from annotation.ingest._report import Remark
from annotation.ingest._storing import save_files, save_rows
from annotation.library.removal import empty_tracks, preview_removal
from annotation.locking import locked
from annotation.models import Clip, Collection, Track, User
from annotation.text import counted
from jobs.errors import FinalError, InputError

#: Among a track's `file_tags`: the digests of the audio that it had before.
_REPLACED = "replaced"


def replace_audio(track: Track, file: AudioFile, *, keep_answers: bool, by: User | None) -> str:
    """Cut the track's clips again from `file`, or else erase them and cut new ones."""
    collection, old = track.collection, list(track.clips.all())
    preview_removal(collection, [track.pk]).check()
    for clip in old:
        clip.audio = ""
    try:
        info = probe(source := file.fetch())
        plan = plan_clips(old if keep_answers else [], info.duration, *_like_before(track, old))
        if not plan:
            raise FinalError(f"{file.name} ends before the track’s clips begin.")
        cut = cut_plan(file, source, info, plan, keep=bool(track.audio))
    except AudioError as error:
        raise FinalError(f"{file.name}: {error.reason}.") from error
    _check_new(track, file, info.digest)
    saved = save_files(collection, cut)
    with locked(collection.pk):
        if {clip.pk for clip in old} != set(track.clips.values_list("pk", flat=True)):
            raise InputError(f"“{track}” was changed meanwhile. Try again.")
        _check_new(track, file, info.digest)
        removal = preview_removal(collection, [track.pk], keeps_clips=keep_answers)
        answers = counted(removal.answers.count(), "answer")
        track.refresh_from_db()
        former = [*(track.file_tags or {}).get(_REPLACED, ()), *filter(None, [track.digest])]
        empty_tracks(removal)
        track.refresh_from_db()
        fold = next((clip.fold for clip in old if clip.fold), "")
        clip_ids = save_rows(track, cut, saved, fold=fold)
        track.file_tags = (track.file_tags or {}) | {_REPLACED: former}
        track.save(update_fields=["file_tags"])
        fate = "kept" if keep_answers else "erased"
        said = f"Replaced the audio of “{track}”, and {fate} {answers}."
        if silent := track.clips.filter(audio="").count():
            said += f" Clips that lie past its end, and now have no audio: {silent:,}."
        record_decision(collection, "replaced audio", said, by=by)
    clips_ingested.send(Collection, collection=collection, clip_ids=clip_ids, replaced=keep_answers)
    return said


def replaced_audio(collection: Collection) -> dict[str, Track]:
    """By its digest, the track that had each audio which was replaced and is no track's now."""
    tracks = collection.tracks.filter(file_tags__has_key=_REPLACED)
    found = {digest: track for track in tracks for digest in (track.file_tags or {})[_REPLACED]}
    back = set(collection.tracks.filter(digest__in=found).values_list("digest", flat=True))
    return {digest: track for digest, track in found.items() if digest not in back}


def old_audio(file: AudioFile, track: Track) -> Remark:
    reason = f"it is the old audio of “{track}”; add this file alone to make it a track of its own"
    return Remark(file.name, "replaced", reason)


def _check_new(track: Track, file: AudioFile, digest: str) -> None:
    if twin := track.collection.tracks.filter(digest=digest).first():
        raise FinalError(f"{file.name} is already the audio of “{twin}”.")


def _like_before(track: Track, clips: list[Clip]) -> tuple[int, float]:
    """How many clips, and how long, as far as the old ones show what was asked for."""
    seconds, length = max((clip.duration or 0 for clip in clips), default=0), track.duration or 0
    if not 0.1 <= seconds < length:
        return 5, 10.0
    had_room = (len(clips) + 1) * seconds <= length
    return (len(clips) if had_room else max(5, len(clips))), seconds
