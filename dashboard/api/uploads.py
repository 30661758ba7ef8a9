"""Audio and tables, in."""

from datetime import datetime
from typing import Literal
from uuid import uuid4

from django.shortcuts import get_object_or_404
from ninja import File, Form, Query, UploadedFile
from pydantic import Field

from annotation.access import MemberRequest
from annotation.importing.forms import TagsReadingForm
from annotation.importing.jobs import start_import, start_undo, store_upload
from annotation.ingest import receive_file, start_ingest
from annotation.models import Role
from annotation.tables.formats import FORMATS
from dashboard.api._routes import Routes
from dashboard.api._shapes import FieldsError, Id, Page, Paging, Parameters, Reply, Switch, each
from dashboard.api.jobs import Job

routes = Routes("Uploads")


class AudioForm(Parameters):
    paths: list[str] = Field(
        [], description="A path for each file, such as `album/01.flac`. By default its name."
    )
    clips: int = Field(5, ge=1, le=1000, description="Evenly spaced clips a track.")
    seconds: float = Field(10, ge=0.1, le=600, description="The length of a clip.")
    keep_audio: Switch = Field(True, description="Store the whole tracks, not only the clips.")
    genres: Switch = Field(False, description="Import each file's own genre as a tag.")
    sync: Switch = Field(False, description="Tracks that are in take these files' names and tags.")


class ColumnsForm(Parameters):
    columns: list[str] = Field([], description="Corrections to the guess, each `NAME=ROLE`.")

    def roles(self) -> dict[str, str]:
        corrections = [column.rpartition("=") for column in self.columns]
        if not all(equals for _, equals, _ in corrections):
            raise FieldsError({"columns": "Each takes the form NAME=ROLE, such as rater=user."})
        return {name.strip(): role.strip().lower() for name, _, role in corrections}


class TableForm(ColumnsForm):
    kind: Literal["tags", "clips", "features", "merges"] = "tags"
    verbatim: Switch = Field(False, description="Keep each tag exactly as it is.")
    gold: Switch = Field(False, description="The tags are expert labels, and nobody's answers.")
    skip_bad_rows: Switch = Field(False, description="Otherwise one bad row stops the import.")
    header_row: int | None = Field(None, ge=0, le=10**6, description="0 if there is no header.")
    sheet: str = Field("", max_length=100)
    encoding: str = Field("", max_length=40)
    decimal: Literal["", ".", ","] = Field("", description="The decimal mark.")
    questions: str = Field(
        "", description="A task as JSON, for a table with a column for each question's key."
    )
    format: str = Field("", description=f"Overrides recognition: {', '.join(FORMATS)}.")
    recording: str = Field(
        "", max_length=500, description="The track of a file that covers one recording."
    )


class Import(Reply):
    id: int
    name: str
    summary: str
    created: datetime


@routes.add("POST", "/audio", role=Role.OWNER, status=202)
def upload_audio(
    request: MemberRequest, files: File[list[UploadedFile]], form: Form[AudioForm]
) -> Job:
    """Add audio files.

    A track's key is its path without the extension. A file that is in already changes nothing,
    and one whose key is taken by other audio gets another.
    """
    paths = form.paths or [file.name or "" for file in files]
    if len(paths) != len(files):
        raise FieldsError({"paths": f"Give one for each of the {len(files)} files, or none."})
    if len(set(paths)) < len(paths):
        raise FieldsError({"paths": "Two files have the same name. Give each a path of its own."})
    upload = uuid4()
    for path, file in zip(paths, files, strict=True):
        receive_file(request.collection, upload, path, file)
    job = start_ingest(request.collection, upload, **form.model_dump(exclude={"paths"}))
    return Job.of(job, request.role)


@routes.add("POST", "/imports", role=Role.OWNER, status=202)
def import_table(request: MemberRequest, file: File[UploadedFile], form: Form[TableForm]) -> Job:
    """Import a table of tags, clips, features or merges.

    CSV, TSV, xlsx, JSON Lines or Parquet, gzipped or not. The same file again changes nothing.
    """
    options = form.model_dump(include={"header_row", "sheet", "encoding", "decimal"})
    more = TagsReadingForm(form.model_dump(include={"questions", "format", "recording"}))
    if not more.is_valid():
        raise FieldsError({name: str(errors[0]) for name, errors in more.errors.items()})
    options |= {name: value for name, value in more.options().items() if value}
    options["columns"] = form.roles()
    upload = store_upload(request.collection, file, name=file.name or "A table", kind=form.kind)
    choices = form.model_dump(include={"verbatim", "gold", "skip_bad_rows"})
    return Job.of(start_import(upload, options, by=request.user, **choices), request.role)


@routes.add("GET", "/imports", role=Role.OWNER)
def list_imports(request: MemberRequest, query: Query[Paging]) -> Page[Import]:
    """List finished imports."""
    rows = request.collection.batches.filter(published=True)
    return query.page(request, rows, each(Import.model_validate))


@routes.add("POST", "/imports/{import_id}/undo", role=Role.OWNER, status=202)
def undo_import(request: MemberRequest, import_id: Id) -> Job:
    """Undo an import."""
    batch = get_object_or_404(request.collection.batches, pk=import_id, published=True)
    return Job.of(start_undo(batch, by=request.user), request.role)
