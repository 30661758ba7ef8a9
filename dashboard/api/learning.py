"""Training, the co-occurrence analysis, and search."""

import math
from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from typing import Any, Literal

from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404
from ninja import File, Form, Query, UploadedFile
from pydantic import Field

from annotation.access import MemberRequest
from annotation.models import Clip as StoredClip
from annotation.models import Role
from annotation.tables import ReadOptions
from annotation.vocabulary import thesaurus
from dashboard.api._routes import Routes
from dashboard.api._shapes import Body, Id, Page, Paging, Parameters, Reply, Seed, Switch, each
from dashboard.api.collections import Clip
from dashboard.api.jobs import Job
from dashboard.api.uploads import ColumnsForm
from modeling import models
from modeling.cooccurrence.actions import start_analysis
from modeling.numerics.smoothing import SMOOTHERS
from modeling.search import by_sound, listing
from modeling.search.limits import Limits, start_measuring
from modeling.search.playlists import MEDIA_TYPE, write_playlist
from modeling.search.query import MAX_LENGTH
from modeling.search.query import Query as Understood
from modeling.search.ranking import MAX_RESULTS, Results, Searcher
from modeling.training.actions import active_model, start_training
from modeling.training.labels import read_labels
from modeling.training.recipes import AUTO, MAX_TAGS, TAGGER_TITLES

routes = Routes("Models and search")


class Training(Body):
    model: str = Field(
        AUTO, description=f"One of {', '.join(TAGGER_TITLES)}; starter; or a smoother."
    )
    smoother: str = Field(
        "", description=f"One of {', '.join(SMOOTHERS)}. Empty for the usual one."
    )
    # No other encoder: its name would make a worker download any model, or read a folder.
    features: Literal["", "paper", "rich", "encoder:musicnn"] = ""
    seed: Seed = 0
    max_tags: int = Field(MAX_TAGS, ge=1, le=5000)


class Model(Reply):
    number: int
    title: str
    active: bool = Field(description="It is the one behind search and inferred tags.")
    is_starter: bool = Field(description="It is pretrained, and learned from no answer here.")
    stale: bool = Field(description="The collection has changed since it scored the clips.")
    withdrawn: bool = Field(description="It learned from a listener who has since withdrawn.")
    tracks_removed: bool = Field(description="It learned from audio that has since been removed.")
    simulated: bool
    data_version: int
    created: datetime


class Label(Reply):
    tag: str
    probability: float = Field(description="That the tag is true of the clip.")
    label: bool = Field(description="The decision. One option of a choice is true.")
    expert: bool = Field(description="An expert decided it.")


class ClipLabels(Reply):
    clip: Clip
    labels: list[Label] = Field(description="Empty if the model has not scored the clip.")
    starter: bool = Field(description="They are the pretrained starter's, and use no answer.")
    simulated: bool


class Evaluation(Reply):
    model: int
    answered: dict[str, Any] | None = Field(
        description="For clips with answers: `methods` (`model`, `majority`, `any`, and `gain`, "
        "the first less the second), `calibration_error` and `tags`."
    )
    unanswered: dict[str, Any] | None
    all: dict[str, Any] | None = Field(description="Null unless there are both of the others.")
    notes: list[str] = Field(description="What was guessed or left out.")
    stale: bool = Field(description="The collection has changed since it scored the clips.")
    simulated: bool


class Analysis(Reply):
    tables: dict[str, Any] = Field(description="As `cooccurrence --json` prints them.")
    answers: int
    stale: bool
    data_version: int
    computed: datetime


class SearchQuery(Parameters):
    q: str = Field(min_length=1, max_length=MAX_LENGTH, description="Such as `folk, no drums`.")
    limit: int = Field(20, ge=1, le=MAX_RESULTS)
    every_clip: Switch = Field(False, description="Not only the best clip of each track.")
    min_length: float | None = Field(None, ge=0, description="Of the track, in seconds.")
    max_length: float | None = Field(None, ge=0)
    min_tempo: float | None = Field(None, ge=0, description="A track with none yet is left out.")
    max_tempo: float | None = Field(None, ge=0)


class Taken(Reply):
    words: str
    relation: Literal["same", "narrower", "broader"]
    tags: list[str] = Field(description="A clip needs only one of them.")


class Name(Reply):
    words: str
    wanted: bool
    matches: str = Field(description="The artists, albums and titles that have them.")


class Sound(Reply):
    words: str
    wanted: bool


class OwnLines(Body):
    text: str = Field(description="Lines such as `sad = gloomy, blue` or `strings > violin`.")


class HumanTag(Reply):
    tag: str
    votes: int


class InferredTag(Reply):
    tag: str
    score: float


class Match(Reply):
    clip: Clip
    title: str
    score: float
    human: list[HumanTag]
    inferred: list[InferredTag]
    starter: list[InferredTag] = Field(description="From the pretrained musicnn networks.")


class Search(Reply):
    wanted: list[str]
    unwanted: list[str]
    unknown: dict[str, list[str]] = Field(description="Words that are no tag, with near ones.")
    taken: list[Taken] = Field(description="Words that the thesaurus turned into tags.")
    names: list[Name]
    sounds: list[Sound] = Field(description="Words that a CLAP model matched to the sound itself.")
    unheard_clips: int = Field(description="How many clips `sounds` could not be matched to yet.")
    results: list[Match]
    model: int | None = Field(description="Null where only listeners' tags were searched.")
    simulated: bool


@routes.add("GET", "/models")
def list_models(request: MemberRequest, query: Query[Paging]) -> Page[Model]:
    """List trained models."""
    rows = request.collection.trained_models.finished().defer("report", "tags")
    return query.page(request, rows, each(Model.model_validate))


@routes.add("POST", "/models", role=Role.OWNER, status=202)
def train_model(request: MemberRequest, body: Training) -> Job:
    """Train a model, which becomes the active one unless the starter hears more than it does."""
    return Job.of(start_training(request.collection, **body.model_dump()), request.role)


@routes.add("GET", "/labels")
def list_labels(request: MemberRequest, query: Query[Paging]) -> Page[ClipLabels]:
    """List each clip's decided labels, by the active model."""
    collection, model = request.collection, active_model(request.collection)
    if model is None or not model.decisions:
        raise Http404("No active model has decided its labels. A POST to /models trains one.")

    def describe(clips: list[StoredClip]) -> Iterator[ClipLabels]:
        found = read_labels(model, [clip.pk for clip in clips])
        tables = (table.tolist() for table in (found.probability, found.label, found.expert))
        for clip, *rows in zip(clips, *tables, strict=True):
            labels = [
                Label(tag=tag.label, probability=round(chance, 4), label=true, expert=expert)
                for tag, chance, true, expert in zip(found.tags, *rows, strict=True)
                if not math.isnan(chance)
            ]
            simulated = collection.simulated or model.simulated
            yield ClipLabels(
                clip=Clip.of(clip), labels=labels, starter=model.is_starter, simulated=simulated
            )

    clips = collection.clips.published().select_related("track__artist", "track__album")
    return query.page(request, clips, describe)


@routes.add("POST", "/models/{number}/evaluation", role=Role.OWNER)
def evaluate_model(
    request: MemberRequest, number: Id, file: File[UploadedFile], form: Form[ColumnsForm]
) -> Evaluation:
    """Score a model's labels, and plain votes, against a table of true labels.

    It is any table of tags that an import takes, such as one with the columns `clip` and `tag`.
    It is not stored.
    """
    from modeling.training.evaluation import evaluate_upload  # It loads SciPy.

    model = get_object_or_404(request.collection.trained_models.finished(), number=number)
    found = evaluate_upload(model, file, ReadOptions(columns=form.roles()))
    return Evaluation(**found, stale=model.stale)


@routes.add("GET", "/cooccurrence")
def get_cooccurrence(request: MemberRequest) -> Analysis:
    """Get the latest co-occurrence analysis."""
    if analysis := models.Analysis.objects.filter(collection=request.collection).first():
        return Analysis.model_validate(analysis)
    raise Http404("No analysis has been computed yet. A POST to this path starts one.")


@routes.add("POST", "/cooccurrence", role=Role.OWNER, status=202)
def compute_cooccurrence(request: MemberRequest) -> Job:
    """Compute the co-occurrence analysis."""
    return Job.of(start_analysis(request.collection), request.role)


@routes.add("GET", "/search")
def search(request: MemberRequest, query: Query[SearchQuery]) -> Search:
    """Find clips by a description."""
    searcher, understood, found = _find(request, query)
    scores = dict(zip(found.clip_ids, found.scores, strict=True))
    results = [
        Match(
            clip=Clip.of(row["clip"]),
            title=str(row["clip"].track or ""),
            score=scores[row["clip"].pk],
            human=[HumanTag(tag=vote.label, votes=vote.votes) for vote in row["human"]],
            inferred=row["inferred"],
            starter=row["starter"],
        )
        for row in listing.list_clips(searcher, found.clip_ids[: query.limit], query=understood)
    ]
    return Search(
        wanted=[term.label for term in understood.wanted],
        unwanted=[term.label for term in understood.unwanted],
        unknown=searcher.suggestions(understood),
        taken=[Taken.model_validate(each) for each in understood.readings["taken"]],
        names=[Name.model_validate(each) for each in understood.readings["names"]],
        sounds=[Sound.model_validate(each) for each in understood.readings["sounds"]],
        unheard_clips=searcher.unheard_clips() if understood.sounds else 0,
        results=results,
        model=searcher.model.number if searcher.model else None,
        simulated=request.collection.simulated,
    )


@routes.add("GET", "/search/playlist", media_type="audio/x-mpegurl")
def download_playlist(request: MemberRequest, query: Query[SearchQuery]) -> FileResponse:
    """Download a search's results as an M3U playlist.

    Its paths are under the folder that was added. A result with no file is left out.
    """
    *_, found = _find(request, query)
    text, _ = write_playlist(request.collection, found.clip_ids[: query.limit])
    return FileResponse(BytesIO(text.encode()), content_type=MEDIA_TYPE)


@routes.add("POST", "/search/sound", role=Role.OWNER, status=202)
def start_sound_search(request: MemberRequest) -> Job:
    """Let a search match any words to the sound itself.

    It listens to every clip with the collection's CLAP encoder, or else downloads LAION's.
    """
    return Job.of(by_sound.start_sound_search(request.collection), request.role)


@routes.add("DELETE", "/search/sound", role=Role.OWNER, status=204)
def stop_sound_search(request: MemberRequest) -> None:
    """Search tags and names only."""
    by_sound.stop_sound_search(request.collection)


@routes.add("POST", "/tempos", role=Role.OWNER, status=202)
def measure_tempos(request: MemberRequest) -> Job:
    """Measure the tempo of each track that has none."""
    return Job.of(start_measuring(request.collection), request.role)


@routes.add("GET", "/thesaurus")
def get_thesaurus(request: MemberRequest) -> OwnLines:
    """Get the collection's own lines for the thesaurus."""
    return OwnLines(text=thesaurus.own_lines(request.collection))


@routes.add("PUT", "/thesaurus", role=Role.REVIEWER)
def set_thesaurus(request: MemberRequest, body: OwnLines) -> OwnLines:
    """Replace the collection's own lines for the thesaurus."""
    thesaurus.set_thesaurus(request.collection, body.text, by=request.user)
    return get_thesaurus(request)


def _find(request: MemberRequest, query: SearchQuery) -> tuple[Searcher, Understood, Results]:
    limits = Limits(query.min_length, query.max_length, query.min_tempo, query.max_tempo)
    searcher = Searcher(request.collection, limits=limits)
    understood = searcher.understand(query.q)
    return searcher, understood, searcher.by_description(understood, every_clip=query.every_clip)
