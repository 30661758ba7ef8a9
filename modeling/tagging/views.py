"""Starting on the clips that a member has not answered, and taking the form of a clip's page."""

from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render

from annotation.access import MemberRequest, collection_action, collection_view
from annotation.models import Clip, Collection, Role
from annotation.questions import Fields
from annotation.questions.actions import scene_of
from annotation.templatetags.earmark import clock
from jobs.errors import InputError
from modeling.tagging.actions import (
    answer_clip,
    find_task,
    open_tasks,
    own_answers,
    questions_of,
    remove_answer,
)
from modeling.tagging.forms import choose_task, clip_url, clips_like
from modeling.tracks.views import show_clip


@collection_view(Role.REVIEWER)
def start(request: MemberRequest, collection: Collection) -> HttpResponse:
    """The page of the first clip that they have not answered, or else of the first."""
    mine = own_answers(collection, choose_task(request, open_tasks(collection)), request.user)
    clips = collection.clips.playable().select_related("track")
    if clip := clips.exclude(pk__in=mine.values("clip")).first() or clips.first():
        return show_clip(request, clip, going_on=True)
    return render(request, "tagging/empty.html")


@collection_action(Role.REVIEWER)
def save(request: MemberRequest, collection: Collection, clip_id: int) -> JsonResponse:
    """The page's script sends this, so that a refusal leaves the answer on the page."""
    clip = get_object_or_404(collection.clips.published(), pk=clip_id)
    fields = dict(request.POST.lists())
    try:
        return _save(request, clip, fields)
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=400)


def _save(request: MemberRequest, clip: Clip, fields: Fields) -> JsonResponse:
    collection, named = request.collection, request.POST.get("task", "")[:18]
    if named and not named.isdecimal():
        raise InputError("The form names no task. Reload the page.")
    task = find_task(collection, int(named) if named else None)
    scene, removing = (
        scene_of(collection, clip, fields.get("asked", ())),
        "remove" in fields.get("outcome", ()),
    )
    given = [] if removing else [(q, q.read(fields, scene)) for q in questions_of(task)]
    if faults := {q.name: " ".join(map(str, f)) for q, own in given if (f := q.faults(own, scene))}:
        return JsonResponse({"faults": faults}, status=422)
    if rows := [row for _, own in given for row in own]:
        answer_clip(clip, task, rows, by=request.user)
        messages.success(request, f"Saved your answer for {_name(clip)}.")
    elif remove_answer(clip, task, by=request.user):
        messages.success(request, f"Removed your answer for {_name(clip)}.")
    later = None if removing else clips_like(collection, clip).filter(pk__gt=clip.pk).first()
    return JsonResponse({"next": clip_url(collection, (later or clip).pk, task, play=bool(later))})


def _name(clip: Clip) -> str:
    """With its time, since the next clip is usually of the same track."""
    placed = clip.track and clip.offset is not None
    return f"{clip.track} at {clock(clip.offset)}" if placed else str(clip.track or clip)
