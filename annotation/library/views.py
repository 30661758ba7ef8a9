"""An owner's pages for changing tracks and the collection. Each says first what will go."""

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from annotation.access import MemberRequest, collection_action, collection_view
from annotation.ingest._uploads import start_replacement
from annotation.library import actions
from annotation.library.forms import DetailsForm, NameForm, RecutForm
from annotation.library.removal import preview_removal, remove_tracks
from annotation.models import Collection, Role
from jobs.actions import start_job
from jobs.errors import InputError


@collection_view(Role.OWNER)
def edit(request: MemberRequest, collection: Collection, track_id: int) -> HttpResponseBase:
    track = get_object_or_404(collection.tracks.published(), pk=track_id)
    form = DetailsForm(request.POST or None, initial=actions.details_of(track))
    if form.is_valid():
        sent = {name: value for name, value in form.cleaned_data.items() if name in request.POST}
        try:
            actions.edit_track(track, sent, by=request.user)
            messages.success(request, "Saved.")
            return redirect(track)
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "library/edit.html", {"track": track, "form": form})


@collection_view(Role.OWNER)
def replace(request: MemberRequest, collection: Collection, track_id: int) -> HttpResponseBase:
    track = get_object_or_404(collection.tracks.published(), pk=track_id)
    if request.method == "POST":
        file, answers = request.FILES.get("file"), request.POST.get("answers")
        if not isinstance(file, UploadedFile) or answers not in ("keep", "erase"):
            raise InputError("Choose an audio file, and what becomes of the answers.")
        job = start_replacement(track, file, keep_answers=answers == "keep", by=request.user)
        return redirect("job", collection.slug, job.pk)
    context = {"track": track, "removal": preview_removal(collection, [track.pk])}
    return render(request, "library/replace.html", context)


@collection_view(Role.OWNER)
def recut(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    tracks, track = collection.tracks.published(), None
    if (pk := request.GET.get("track")) is not None:
        track = get_object_or_404(tracks, pk=pk if pk.isdecimal() and len(pk) <= 18 else 0)
        tracks = tracks.filter(pk=track.pk)
    form = RecutForm(request.POST or None)
    if form.is_valid():
        ids = [track.pk] if track else None
        job = start_job(**actions.recut_job(collection, ids, by=request.user, **form.cleaned_data))
        return redirect("job", collection.slug, job.pk)
    context = {"form": form, "track": track, "kept": tracks.exclude(audio="").count()}
    return render(request, "library/recut.html", context)


@collection_view(Role.OWNER)
def remove(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    given = (request.POST if request.method == "POST" else request.GET).getlist("track")
    ids = [int(pk) for pk in given if pk.isdecimal() and len(pk) <= 18]
    tracks = list(collection.tracks.published().filter(pk__in=ids).select_related("artist"))
    if not tracks:
        messages.error(request, "Tick the tracks to remove first.")
        return redirect("tracks", collection.slug)
    ids = [track.pk for track in tracks]
    if request.method == "POST":
        messages.success(request, remove_tracks(collection, ids, by=request.user))
        return redirect("tracks", collection.slug)
    context = {"tracks": tracks, "removal": preview_removal(collection, ids)}
    return render(request, "library/remove.html", context)


@collection_view(Role.OWNER)
def settings(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    form = NameForm(request.POST or None, initial={"name": collection.name})
    if form.is_valid():
        try:
            actions.rename_collection(collection, form.cleaned_data["name"], by=request.user)
            messages.success(request, f"It is now called “{collection}”.")
            return redirect("settings", collection.slug)
        except InputError as error:
            form.add_error("name", str(error))
    context = {"form": form, "removal": preview_removal(collection, None)}
    return render(request, "library/settings.html", context)


@collection_action(Role.OWNER)
def archive(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    actions.archive_collection(collection, request.POST.get("archived") == "yes", by=request.user)
    return redirect("settings", collection.slug)


@collection_action(Role.OWNER)
def delete(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    if request.POST.get("confirm", "").strip() != collection.name:
        raise InputError("Nothing was deleted, since that is not the collection’s name.")
    actions.start_deletion(collection, by=request.user)
    messages.success(request, f"“{collection}” is being deleted, and will leave this list.")
    return redirect("home")
