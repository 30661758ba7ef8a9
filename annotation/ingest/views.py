"""Uploading audio. A script sends the files one at a time; without it, the form sends them all."""

from collections import Counter
from uuid import UUID, uuid4

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse, HttpResponseBadRequest, HttpResponseBase
from django.shortcuts import redirect, render

from annotation.access import MemberRequest, collection_action, collection_view
from annotation.ingest._files import EXTENSIONS, FORMATS, OTHER_EXTENSIONS, is_music
from annotation.ingest._uploads import receive_file, start_ingest
from annotation.models import Collection, Role
from jobs.errors import InputError


class _UploadForm(forms.Form):
    upload = forms.UUIDField(widget=forms.HiddenInput, initial=uuid4)
    clips = forms.IntegerField(
        label="Clips a track",
        initial=5,
        min_value=1,
        max_value=1000,
        help_text="Evenly spaced. A short track gets as many as fit.",
    )
    seconds = forms.FloatField(label="Seconds a clip", initial=10, min_value=0.1, max_value=600)
    genres = forms.BooleanField(label="Import each file’s own genre as a tag", required=False)
    clips_only = forms.BooleanField(
        label="Keep only the clips",
        required=False,
        help_text="It saves space, but the tracks cannot be played whole or cut again.",
    )
    sync = forms.BooleanField(
        label="Update the tracks that are already here",
        required=False,
        help_text="They are recognised by their audio, and take their files’ new names and tags.",
    )
    paper_filter = forms.BooleanField(
        label="Only files of 128 kbit/s or more and under 10 MB",
        required=False,
        help_text="The filter of “Contextual tag inference”, which keeps out DJ sets and podcasts.",
    )


@collection_view(Role.OWNER)
def upload(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    form = _UploadForm(request.POST or None)
    if form.is_valid():
        token = form.cleaned_data.pop("upload")
        form.cleaned_data["keep_audio"] = not form.cleaned_data.pop("clips_only")
        try:
            _receive_all(collection, token, request.FILES.getlist("files"))
            job = start_ingest(collection, token, **form.cleaned_data)
            return redirect("job", collection.slug, job.pk)
        except InputError as error:
            form.add_error(None, str(error))
    extensions = ",".join(sorted(EXTENSIONS | OTHER_EXTENSIONS))
    context = {"form": form, "formats": FORMATS, "extensions": extensions}
    return render(request, "ingest/upload.html", context)


@collection_action(Role.OWNER)
def upload_file(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    try:
        token, (file,) = UUID(request.POST["upload"]), request.FILES.getlist("file")
    except (KeyError, ValueError):
        return HttpResponseBadRequest("Send an `upload` and one `file`.")
    name = request.POST.get("name") or file.name or ""
    receive_file(collection, token, name, file, top=request.POST.get("top", ""))
    return HttpResponse(status=204)


def _receive_all(collection: Collection, token: UUID, files: list[UploadedFile]) -> None:
    """A form gives no paths, so one file would take the place of another of its name."""
    for name, count in Counter(file.name or "" for file in files).items():
        if count > 1 and is_music(name):
            raise InputError(f"Several files are called {name}. Upload one album at a time.")
    for file in files:
        receive_file(collection, token, file.name or "", file)
