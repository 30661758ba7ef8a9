"""Importing in the dashboard: upload, preview and correct, then a job."""

from contextlib import closing
from typing import Any, cast

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from annotation.access import MemberRequest, collection_action, collection_view, paginate
from annotation.importing._preview import Preview, preview_table
from annotation.importing.forms import ImportForm, ReadingForm, TagsReadingForm, UploadForm
from annotation.importing.jobs import (
    delete_upload,
    local_copy,
    start_import,
    start_undo,
    store_upload,
)
from annotation.models import Collection, Role
from annotation.models.imports import TableUpload
from annotation.tables import ROLES, Kind, ReadOptions
from annotation.tables._opening import open_tables
from jobs.errors import InputError

_COLUMN = "column:"


@collection_view(Role.OWNER)
def imports(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        upload = store_upload(collection, file, name=file.name, kind=form.cleaned_data["kind"])
        return redirect("import-preview", collection.slug, upload.pk)
    context = {
        "form": form,
        "uploads": collection.table_uploads.order_by("-pk"),
        "page": paginate(request, collection.batches.filter(published=True).order_by("-pk")),
    }
    return render(request, "importing/imports.html", context)


@collection_view(Role.OWNER)
def preview(request: MemberRequest, collection: Collection, upload_id: int) -> HttpResponseBase:
    upload = get_object_or_404(collection.table_uploads, pk=upload_id)
    if request.method == "POST":
        posted = request.POST.dict().items()
        upload.choices = {k: v for k, v in posted if k not in ("csrfmiddlewaretoken", "start")}
        upload.save(update_fields=["choices"])
    reading = (TagsReadingForm if upload.kind == "tags" else ReadingForm)(upload.choices)
    importing = ImportForm(upload.choices)
    options, seen = reading.options(), upload.choices.get("layout") == reading.layout()
    sent = (
        (k.removeprefix(_COLUMN), v) for k, v in upload.choices.items() if k.startswith(_COLUMN)
    )
    roles = {name: role for name, role in sent if role}
    shown, error = _read(upload, options | {"columns": roles})
    # A correction waits while another header row hides its column.
    waiting = {k: v for k, v in roles.items() if not shown or k not in shown.table.header}
    options["columns"] = {k: v for k, v in roles.items() if k not in waiting}
    if shown and waiting:
        shown, error = _read(upload, options)
    ready = shown and not shown.table.question and reading.is_valid() and importing.is_valid()
    if "start" in request.POST and seen and ready:
        job = start_import(upload, options, by=request.user, **importing.cleaned_data)
        return redirect("job", collection.slug, job.pk)
    context = {
        "upload": upload,
        "preview": shown,
        "error": error,
        "waiting": waiting,
        "roles": ROLES[cast(Kind, upload.kind)].items(),
        "reading": reading,
        "importing": importing,
    }
    return render(request, "importing/preview.html", context)


def _read(upload: TableUpload, options: dict[str, Any]) -> tuple[Preview | None, str]:
    kind, chosen = cast(Kind, upload.kind), ReadOptions(**options, keyer=upload.collection.keyer)
    try:
        with (
            local_copy(upload) as path,
            closing(open_tables(path, kind, options=chosen, name=upload.name)) as tables,
        ):
            return preview_table(next(tables)), ""
    except InputError as error:
        return None, str(error)


@collection_action(Role.OWNER)
def discard(request: MemberRequest, collection: Collection, upload_id: int) -> HttpResponseBase:
    delete_upload(get_object_or_404(collection.table_uploads, pk=upload_id))
    return redirect("import", collection.slug)


@collection_action(Role.OWNER)
def undo(request: MemberRequest, collection: Collection, batch_id: int) -> HttpResponseBase:
    batch = get_object_or_404(collection.batches, pk=batch_id, published=True)
    job = start_undo(batch, by=request.user)
    return redirect("job", collection.slug, job.pk)
