"""A track's page and a clip's page."""

from typing import Any

import numpy as np
from django.db.models import F
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from annotation.access import MemberRequest, collection_action, collection_view, go_back, paginate
from annotation.models import Clip, Collection, Role
from annotation.vocabulary.identity import TagName
from jobs.errors import InputError
from modeling.data.corrections import Corrections
from modeling.models import Layer, TrainedModel
from modeling.models.trained import SHARES
from modeling.search.actions import correct_tags
from modeling.tagging.forms import answer_form
from modeling.tracks.descriptions import (
    MIN_SCORE,
    Vote,
    build_timeline,
    count_asked,
    count_votes,
    describe_clips,
    summarise,
)
from modeling.tracks.responses import describe_clip, describe_track
from modeling.training.actions import active_model
from modeling.training.labels import decide_track, read_labels
from modeling.training.scores import model_tags, read_scores

_NOTABLE_CHANGE = 0.03


@collection_view()
def track_page(request: MemberRequest, collection: Collection, track_id: int) -> HttpResponse:
    tracks = collection.tracks.published().select_related("artist", "album")
    track = get_object_or_404(tracks, pk=track_id)
    in_order = track.clips.published().order_by(F("offset").asc(nulls_last=True), "pk")
    page = paginate(request, in_order, size=100)
    clips, model = list(page), active_model(collection)
    tags = model_tags(model)
    ids = [clip.pk for clip in clips]
    scores = read_scores(model, Layer.INFERRED, ids) if model else np.empty((len(clips), 0))
    corrections = Corrections(collection, tags, ids if model else [])
    overall = corrections.apply(ids, tags.join(scores)).copy()
    corrections.apply_to_tracks([track.pk] * len(ids), overall)
    stretches = [(clip.offset, clip.duration) for clip in clips]
    responses = describe_track(collection, track, clips)
    timeline = build_timeline(stretches, responses["length"], tags, scores)
    if (responses["spans"] or track.audio) and not timeline:
        timeline = {"boxes": [], "rows": [], "length": responses["length"]}
    context = responses | {
        "track": track,
        "page": page,
        "model": model,
        "descriptions": describe_clips(clips, tags, scores),
        "summary": summarise(tags, overall) if model else [],
        "timeline": timeline,
    }
    if model and model.decisions:
        labels = read_labels(model, ids, tags)
        mean, true = decide_track(labels, slice(None))
        vouched = (labels.expert & labels.label).sum(axis=0).tolist()
        true_tags = [(tags[at], vouched[at]) for at in np.argsort(-mean) if true[at]]
        context |= {"true_tags": true_tags, "decided_alone": not all(n for _, n in true_tags)}
    return render(request, "modeling/track.html", context)


@collection_view()
def clip_page(request: MemberRequest, collection: Collection, clip_id: int) -> HttpResponse:
    clip = get_object_or_404(collection.clips.published().select_related("track"), pk=clip_id)
    return show_clip(request, clip, going_on="task" in request.GET)


def show_clip(request: MemberRequest, clip: Clip, *, going_on: bool) -> HttpResponse:
    """Staff who are `going_on` from clip to clip get the form first, and others the results."""
    collection = request.collection
    model, given = active_model(collection), count_votes([clip])[clip.pk]
    rows = _estimates(model, clip, given) if model else []
    smoothed = (row for row in rows if "change" in row and (row["votes"] or row["likely"]))
    changed = sorted(smoothed, key=lambda row: -row["change"])
    context = describe_clip(collection, clip) | {
        "clip": clip,
        "model": model,
        "given": given,
        "rows": rows,
        "smoothed": bool(changed),
        "added": [row for row in changed if row["change"] >= _NOTABLE_CHANGE and not row["votes"]],
        "taken": [row for row in reversed(changed) if row["change"] <= -_NOTABLE_CHANGE],
    }
    if request.role >= Role.REVIEWER and not collection.archived:
        context |= answer_form(request, clip, [vote.label for vote in given])
        results = given or context["figures"] or context["spans"]
        context["form_first"] = going_on or not results
        if going_on:
            context["menu_current"] = reverse("tagging", args=[collection.slug])
    return render(request, "modeling/clip.html", context)


@collection_action(Role.REVIEWER)
def label_clip(request: MemberRequest, collection: Collection, clip_id: int) -> HttpResponseBase:
    clip = get_object_or_404(collection.clips.published(), pk=clip_id)
    verdicts = {"yes": True, "no": False, "unsure": None}
    if request.POST.get("true") not in verdicts:
        raise InputError("Say whether the tag is true of the clip.")
    tag = TagName(request.POST.get("label", ""), request.POST.get("key", ""))
    correct_tags(clip, {tag: verdicts[request.POST["true"]]}, added="", by=request.user)
    return go_back(request)


def _estimates(model: TrainedModel, clip: Clip, given: list[Vote]) -> list[dict[str, Any]]:
    """Each layer's score for the tags that were given or are likely, the likeliest first."""
    tags, ids = model_tags(model), [clip.pk]
    read = {layer: tags.join(read_scores(model, layer, ids)) for layer in SHARES}
    Corrections(model.collection, tags, ids).apply(ids, read[Layer.INFERRED])
    layers = {layer: scores[0] for layer, scores in read.items() if not np.isnan(scores).any()}
    if Layer.INFERRED not in layers:
        return []
    if Layer.HELD_OUT in layers:  # The final tagger partly remembers this clip's answers.
        layers[Layer.SOUND] = layers[Layer.HELD_OUT]
    votes = {vote.tag_id: vote.votes for vote in given}
    rows, asked, labels = [], count_asked(clip), read_labels(model, ids, tags)
    for at, tag in enumerate(tags):
        row: dict[str, Any] = {layer: float(scores[tag.column]) for layer, scores in layers.items()}
        row |= {"tag": tag, "votes": votes.get(tag.tag_id or 0, 0)}
        row["asked"] = asked.get(tag.tag_id or 0, 1)
        row["raw"] = row["votes"] / row["asked"]
        if Layer.SMOOTHED in row:
            row["change"] = row[Layer.SMOOTHED] - row["raw"]
        if not np.isnan(labels.probability[0, at]):
            row["probability"] = float(labels.probability[0, at])
        row |= {"true": bool(labels.label[0, at]), "expert": bool(labels.expert[0, at])}
        row["likely"] = row[Layer.INFERRED] >= MIN_SCORE
        if row["votes"] or row["likely"] or row["true"] or row["expert"]:
            rows.append(row)
    return sorted(rows, key=lambda row: -row[Layer.INFERRED])
