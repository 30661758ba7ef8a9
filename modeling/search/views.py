"""The search page, summaries of albums and artists, staff corrections, and new files' tags."""

from typing import Any

from django.contrib import messages
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Prefetch, QuerySet
from django.http import FileResponse, Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from annotation.access import (
    MemberRequest,
    collection_action,
    collection_view,
    paginate,
    require_role,
)
from annotation.models import Clip, Collection, Role, Track
from annotation.vocabulary.identity import TagName
from jobs.errors import InputError
from modeling.models.search import TaggedFile
from modeling.search.actions import check_hears_audio, correct_tags, start_tagging_file
from modeling.search.by_sound import has_transformers, start_sound_search, stop_sound_search
from modeling.search.likeness import start_listening
from modeling.search.limits import Limits, start_measuring, unmeasured
from modeling.search.listing import list_clips
from modeling.search.playlists import MEDIA_TYPE, write_playlist
from modeling.search.query import MAX_LENGTH, Query
from modeling.search.ranking import Results, Searcher, UnheardError
from modeling.training.actions import require_active_model

_PAGE_SIZE = 20
_BROWSED_TAGS = 60
_BOUNDS = [
    ("min_length", "Shortest", "1:30"),
    ("max_length", "Longest", "4:00"),
    ("min_tempo", "Slowest", "BPM"),
    ("max_tempo", "Fastest", "BPM"),
]


@collection_view()
def search_page(request: MemberRequest, collection: Collection) -> HttpResponse:
    searcher, text = Searcher(collection), request.GET.get("q", "").strip()
    every_clip = "every" in request.GET
    context: dict[str, Any] = {"text": text, "model": searcher.model, "max_length": MAX_LENGTH}
    context["starter"] = searcher.starter
    context["bounds"] = [(*bound, request.GET.get(bound[0], "")) for bound in _BOUNDS]
    results: Results | None = None
    query = Query()
    try:
        limits = searcher.limits = context["limits"] = Limits.read(request.GET)
        context["unmeasured"] = limits.on_tempo and unmeasured(collection).count()
        if text or (limits and not request.GET.keys() & {"clip", "track"}):
            query = context["query"] = searcher.understand(text)
            context["suggestions"] = [
                (word, [(label, text.replace(word, label, 1)) for label in labels])
                for word, labels in searcher.suggestions(query).items()
            ]
            context["unheard_clips"] = query.sounds and searcher.unheard_clips()
            if query.terms or query.names or query.sounds or not text:
                results = searcher.by_description(query, every_clip=every_clip)
        elif "clip" in request.GET:
            clip = context["like_clip"] = _named(collection.clips.published(), request.GET["clip"])
            results = searcher.like([clip.pk], every_clip=every_clip)
        elif "track" in request.GET:
            track = context["like"] = _named(collection.tracks.published(), request.GET["track"])
            results = searcher.like(
                list(track.clips.values_list("pk", flat=True)), every_clip=every_clip
            )
    except InputError as error:
        context["unheard" if isinstance(error, UnheardError) else "problem"] = str(error)
    if results is not None and "playlist" in request.GET:
        name = content_disposition_header(True, f"{slugify(text, True)[:60] or 'similar'}.m3u8")
        playlist, _ = write_playlist(collection, results.clip_ids)
        return HttpResponse(playlist, MEDIA_TYPE, headers={"Content-Disposition": name})
    if results is None:
        context["browse"] = own = searcher.own_tags(_BROWSED_TAGS)
        starters = (tag.label for tag in searcher.starter_tags.values())
        context["browse_starter"] = [label for label in starters if label not in own]
        has_audio = collection.clips.playable().exists()
        context["can_start"] = has_audio and not (own or searcher.starter)
        context["can_hear"] = has_audio and has_transformers()
        context["sound_search"] = searcher.sound_search
    else:
        page = paginate(request, results.clip_ids, size=_PAGE_SIZE)
        context |= {"page": page, "summary": results.summary, "every_clip": every_clip}
        context["sought"] = {term.label for term in query.wanted}
        context["rows"] = list_clips(searcher, list(page), query=query)
    return render(request, "search/search.html", context)


@collection_action(Role.OWNER)
def measure(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    job = start_measuring(collection, search=request.GET.urlencode())
    return redirect("job", collection.slug, job.pk)


@collection_action(Role.OWNER)
def listen(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    return redirect("job", collection.slug, start_listening(collection).pk)


@collection_action(Role.OWNER)
def sound_search(request: MemberRequest, collection: Collection) -> HttpResponseBase | None:
    if "stop" not in request.POST:
        return redirect("job", collection.slug, start_sound_search(collection).pk)
    stop_sound_search(collection)
    messages.success(request, "Search by sound is off.")
    return None


@collection_view()
def album_page(request: MemberRequest, collection: Collection, album_id: int) -> HttpResponse:
    album = get_object_or_404(collection.albums, pk=album_id)
    return _summary_page(request, album, album.tracks.published())


@collection_view()
def artist_page(request: MemberRequest, collection: Collection, artist_id: int) -> HttpResponse:
    artist = get_object_or_404(collection.artists, pk=artist_id)
    return _summary_page(request, artist, artist.tracks.published())


@collection_action(Role.REVIEWER)
def confirm(request: MemberRequest, collection: Collection, clip_id: int) -> None:
    clip = get_object_or_404(collection.clips.published(), pk=clip_id)
    offered = dict(zip(request.POST.getlist("key"), request.POST.getlist("label"), strict=False))
    ticked = set(request.POST.getlist("fits"))
    fits = {TagName(label, key): key in ticked for key, label in offered.items()}
    correct_tags(clip, fits, added=request.POST.get("added", ""), by=request.user)
    messages.success(request, f"Saved as your answer for {clip.track or clip}.")


@collection_view(Role.OWNER)
def track_tags(request: MemberRequest, collection: Collection) -> HttpResponse:
    from modeling.search.track_tags import write_track_tags  # It loads SciPy.

    response = HttpResponse(content_type="text/csv; charset=utf-8")
    name = f"{collection.slug}-track-tags.csv"
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    try:
        write_track_tags(collection, response)  # type: ignore[arg-type]
    except InputError as error:
        raise Http404(str(error)) from error
    return response


def _summary_page(request: MemberRequest, subject: object, tracks: QuerySet[Track]) -> HttpResponse:
    searcher = Searcher(request.collection)
    clips = Clip.objects.published()
    with_clips = tracks.prefetch_related(Prefetch("clips", clips.order_by("offset", "pk")))
    page = paginate(request, with_clips.select_related("album", "artist").order_by("key"))
    context = {
        "subject": subject,
        "model": searcher.model,
        "summary": searcher.summary(
            list(clips.filter(track__in=tracks).values_list("pk", flat=True))
        ),
        "page": page,
        "rows": [
            (track, searcher.summary([c.pk for c in track.clips.all()])[:5]) for track in page
        ],
    }
    return render(request, "search/summary.html", context)


def _named(rows: QuerySet[Any], pk: str) -> Any:
    if not pk.isdecimal() or len(pk) > 18:
        raise Http404
    return get_object_or_404(rows, pk=pk)


@collection_view()
def drop_page(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    if request.method == "POST":
        require_role(request, Role.REVIEWER)
        upload = request.FILES.get("file")
        if not isinstance(upload, UploadedFile):
            raise InputError("Choose an audio file first.")
        return redirect("job", collection.slug, start_tagging_file(collection, upload).pk)
    context: dict[str, object] = {
        "files": collection.tagged_files.filter(result__isnull=False).order_by("-pk")
    }
    try:
        check_hears_audio(require_active_model(collection))
    except InputError:
        context["deaf"] = True
    return render(request, "search/drop.html", context)


@collection_view()
def file_page(request: MemberRequest, collection: Collection, file_id: int) -> HttpResponse:
    return render(request, "search/file.html", {"file": _tagged_file(collection, file_id)})


@collection_view()
def clip_audio(
    request: MemberRequest, collection: Collection, file_id: int, number: int
) -> HttpResponseBase:
    try:
        audio = default_storage.open(_tagged_file(collection, file_id).clip_path(number))
    except FileNotFoundError as error:
        raise Http404 from error
    return FileResponse(audio, content_type="audio/mpeg")


def _tagged_file(collection: Collection, file_id: int) -> TaggedFile:
    return get_object_or_404(collection.tagged_files.filter(result__isnull=False), pk=file_id)
