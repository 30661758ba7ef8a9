"""A simulated collection with something on every page, and the address of each of those pages.

Import it once Django is set up.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

from django.core.files.base import ContentFile
from django.db.models import F
from django.urls import URLPattern, URLResolver, get_resolver, reverse

from annotation.importing import Source, import_tables
from annotation.importing.jobs import store_upload
from annotation.languages.jobs import changes_of, start_change
from annotation.models import Answer, Collection, Reliability, Standing, User
from annotation.rules import Finding
from annotation.screening import set_gold
from benchmarks import _stock
from benchmarks._forms import TAGS_AN_ANSWER, WORDS
from dashboard.releases.actions import start_release
from dashboard.releases.options import ReleaseOptions
from hits.campaigns.actions import create_campaign
from hits.models import Assignment, Campaign, Slot
from jobs.actions import run_job, start_job
from jobs.models import Job
from modeling.cooccurrence.actions import start_analysis
from modeling.training.actions import active_model, start_training
from modeling.training.recipes import MAX_TAGS
from modeling.training.scores import model_tags

_SCREEN = "annotation.screening.jobs.screen"
_EARLY = 100  # Listeners.
#: Pages that other routes' arguments cannot reach, or that wait on something outside the database.
LEFT_OUT = {
    "campaign-preflight": "It asks the marketplace.",
    "experiment": "It shows a stored result.",
    "campaign-quality": "It shows a stored result.",
    "tagged-file": "It shows a stored result.",
    "export-triples": "A download of every triple.",
    "export-responses": "A download of every response.",
    **{f"export-{name}": "A download of every span." for name in ("audacity", "raven", "dcase")},
    "export-background": "A download of every listener.",
    "export-sheet": "A download of every track.",
    "track-audio": "It sends a stored file.",
    "track-waveform": "It sends a stored file.",
    "play-on": "It answers the player about one clip.",
    "tracks-remove": "It needs tracks to be ticked.",
    "track-tags": "A download of every track.",
    "release-download": "A download of every triple.",
}
_DRAFT_PAGES = ("campaign-edit", "campaign-try")
#: Query strings that send a page down another path.
_VARIANTS = {
    "tracks": ["q=simulated+1"],
    "review": ["show=all", "show=all&page=999999", "show=all&rule=too_fast"],
    "listeners": ["show=rejected", "q=simulated+1"],
    "vocabulary": ["order=name", "q=ba"],
    "search": ["q={common_tag}", "q=rare+tag+1", "clip={clip_id}"],
    "model-compare": ["model=1"],
    "campaign-top-up": ["hourly=20"],
    "campaign-money": ["page=999999"],
}


def furnish(owner: User, name: str, *, triples: int, sitting: int = 50) -> Collection:
    """A campaign gives the triples, in sittings of so many answers, and an import rare tags."""
    listeners = -(-triples // (TAGS_AN_ANSWER * sitting))
    clips = listeners * sitting * 2 // 5  # A sixth of the slots are still open.
    collection = _stock.make_collection(name, clips=clips, owner=owner)
    campaign = _stock.launch_paid(collection, answers_per_assignment=sitting)
    _stock.add_history(campaign, listeners=min(listeners, _EARLY), answers_each=sitting)
    _import_rare_tags(collection, triples // 50, clips=clips)
    # These pages show a stored result, whose size does not follow the data's. So they go early.
    ours: dict[str, Any] = {"scope": collection.pk, "collection_id": collection.pk}
    policies = [(campaign.rule_set_id, campaign.rule_set.settings)]
    _do(start_analysis(collection))
    _do(start_release(collection, "v1", ReleaseOptions(extras=()), by=owner))
    _do(start_job(_SCREEN, title="Preview", policies=policies, dry_run=True, **ours))
    _do(start_change(collection, ["es"], dry_run=True, by=owner))
    _do(start_job("annotation.vocabulary.jobs.suggest_merges", title="Suggest", **ours))

    _stock.add_history(campaign, listeners=max(listeners - _EARLY, 0), answers_each=sitting)
    _add_trouble(campaign)
    create_campaign(collection, name="Draft", marketplace="link")
    store_upload(collection, ContentFile(b"user,clip,tag\na,c0,rock\n"), name="a.csv", kind="tags")
    for clip in collection.clips.order_by("pk")[: 1 + clips // 1000]:
        set_gold(clip, WORDS[:3], by=owner)
    _do(start_training(collection, model="none", max_tags=min(triples // 50, MAX_TAGS)))
    mistake = [collection.tags.earliest("pk").pk, None, 2]  # The draws give only some people one.
    Reliability.objects.filter(listener__collection=collection).update(confusions=[mistake])
    return collection


def page_paths(collection: Collection) -> dict[str, str]:
    """The path of each route that needs a login, by its name. Not all of them answer a GET."""
    campaign, draft = collection.campaigns.order_by("pk")
    clip = collection.clips.select_related("track").earliest("pk")
    jobs = Job.objects.filter(scope=collection.pk)
    commonest = model_tags(active_model(collection))[0]  # One that the model lacks costs more.
    known = {
        "slug": collection.slug,
        "marketplace": "link",
        "campaign_id": campaign.pk,
        "assignment_id": campaign.assignments.earliest("pk").pk,
        "listener_id": collection.listeners.earliest("pk").pk,
        "clip_id": clip.pk,
        "track_id": clip.track_id,
        "album_id": clip.track.album_id,
        "artist_id": clip.track.artist_id,
        "tag_id": commonest.tag_id,
        "common_tag": quote_plus(commonest.label),
        "rule_set_id": campaign.rule_set_id,
        "upload_id": collection.table_uploads.get().pk,
        "release_id": collection.releases.get().pk,
        "job_id": jobs.get(function=_SCREEN).pk,
        "number": 1,
        "column": 0,
    }
    paths = {"home": reverse("home"), "campaign (draft)": draft.get_absolute_url()}
    for name, arguments in _routes(get_resolver().url_patterns):
        if "slug" in arguments and arguments <= known.keys() and name not in LEFT_OUT:
            given = known | ({"campaign_id": draft.pk} if name in _DRAFT_PAGES else {})
            if name == "languages-change":
                given["job_id"] = changes_of(collection).get().pk
            paths[name] = reverse(name, kwargs={each: given[each] for each in arguments})
            if name == "tracks-remove":
                paths[name] += f"?track={clip.track_id}"
            for query in _VARIANTS.get(name, []):
                paths[f"{name}?{query}"] = f"{paths[name]}?{query.format_map(known)}"
    return paths


def _do(job: Job) -> None:
    run_job(job.pk)
    job.refresh_from_db()
    if job.state != Job.State.DONE:
        raise RuntimeError(f"{job}: {job.error}")


def _routes(
    patterns: Sequence[URLPattern | URLResolver], outer: frozenset[str] = frozenset()
) -> Iterator[tuple[str, frozenset[str]]]:
    for each in patterns:
        arguments = outer | set(each.pattern.converters)
        if isinstance(each, URLPattern):
            yield each.name or "", arguments
        elif not each.namespace:
            yield from _routes(each.url_patterns, arguments)


def _add_trouble(campaign: Campaign) -> None:
    """Reject a tenth of the answers, as the paper did, flag some, and hand in the sittings."""

    def every(rows: Any, field: str, step: int, start: int) -> Any:
        first = rows.order_by(field).values_list(field, flat=True)[0]
        return rows.alias(place=(F(field) - first) % step).filter(place=start)

    def found(rule: str) -> list[dict[str, Any]]:
        return [Finding(rule, "Simulated.", {}).to_dict()]

    answers = Answer.objects.filter(rule_set=campaign.rule_set)
    standings = Standing.objects.filter(rule_set=campaign.rule_set)
    every(answers, "pk", 20, 1).update(accepted=False, failed=True, findings=found("too_few_tags"))
    every(answers, "pk", 20, 2).update(flagged=True, findings=found("too_fast"))
    every(standings, "listener", 20, 1).update(rejected=True, findings=found("clip_blind"))
    every(answers, "listener", 20, 1).update(accepted=False, flagged=False)
    every(standings, "listener", 20, 2).update(flagged=True, findings=found("copying"))
    every(answers, "listener", 20, 2).filter(accepted=True).update(flagged=True)
    campaign.slots.filter(turn__answer__accepted=False).update(state=Slot.State.OPEN, turn=None)
    campaign.assignments.update(state=Assignment.State.SUBMITTED, finished=F("last_seen"))
    every(campaign.assignments.all(), "pk", 10, 1).update(needs_review=True)
    campaign.assignments.filter(needs_review=False).update(decision=Assignment.Decision.APPROVE)


def _import_rare_tags(collection: Collection, count: int, *, clips: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "rare.csv"
        rows = (f"user{n // 100},c{n % clips},rare tag {n}\n" for n in range(count))
        one_in_spanish = "user0,c0,bonito\nuser0,c1,bonita\n"
        table.write_text("user,clip,tag\n" + "".join(rows) + one_in_spanish)
        import_tables(collection, [Source(kind="tags", path=table)])
