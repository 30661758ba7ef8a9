"""Planning checks of the active model's doubtful labels, or of a sample of its decided ones."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.urls import reverse

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import Clip, Collection, User
from annotation.questions import NO, YES
from annotation.questions.actions import rows_of
from annotation.vocabulary.spellings import find_spellings
from hits.campaigns.actions import create_campaign
from hits.campaigns.planning import suggest_budget
from hits.marketplace import marketplace_class
from hits.models import Campaign, Pair
from hits.wording import sentence
from jobs.actions import start_job
from jobs.errors import InputError
from jobs.models import Job
from jobs.progress import Progress
from modeling.training.actions import require_active_model

__all__ = ["TagPrecision", "audit_precision", "start_planning_checks"]

_PER_CLIP = 4
_MOST_PER_CLIP = 20
_PROMPT = sentence("Does each of these describe the clip?")
_TITLE = sentence("Check some tags for a short clip")


@dataclass(frozen=True)
class TagPrecision:
    """Of the `sampled` clips that had the tag, listeners settled `judged` and confirmed `right`."""

    tag: str
    sampled: int
    judged: int
    right: int
    precision: float | None
    low: float | None
    high: float | None


def start_planning_checks(
    collection: Collection, *, purpose: str, marketplace: str, size: int, by: User | None = None
) -> Job:
    """Queue the making of a draft campaign. Nothing is spent until it is launched.

    For the `purpose` "doubts", `size` is the most clips. For "audit", it is the clips for each tag.
    """
    from modeling.training.labels import check_decides

    if purpose not in Campaign.Checks.values or size < 1:
        raise InputError("Choose doubts or an audit, and a size of at least 1.")
    marketplace_class(marketplace)
    check_decides(require_active_model(collection))
    return start_job(
        "plan-checks",
        title="Plan an audit" if purpose == Campaign.Checks.AUDIT else "Plan checks",
        scope=collection.pk,
        collection_id=collection.pk,
        purpose=purpose,
        marketplace=marketplace,
        size=size,
        user_id=by and by.pk,
    )


def plan_checks(
    progress: Progress,
    *,
    collection_id: int,
    purpose: str,
    marketplace: str,
    size: int,
    user_id: int | None,
) -> dict[str, Any]:
    from modeling.numerics.checking import audit_sample
    from modeling.training.labels import probabilities

    collection = Collection.objects.get(pk=collection_id)
    progress(0, 1, "Reading the labels")
    model = require_active_model(collection)
    clip_ids = list(collection.clips.playable().order_by("pk").values_list("pk", flat=True))
    labels = probabilities(collection, clip_ids)
    tags, audit = [tag.label for tag in labels.tags], purpose == Campaign.Checks.AUDIT
    if audit:
        own = ~labels.expert
        sample = audit_sample(
            labels.label & own,
            (labels.probability < 0.5) & ~labels.label & own,
            per_tag=size,
            most_per_clip=_MOST_PER_CLIP,
            seed=collection.campaigns.count(),
        )
        pairs = [
            Pair(clip_id=clip_ids[row], tag=tags[at], decided=said) for row, at, said in sample
        ]
    else:
        pairs = doubtful(clip_ids, tags, labels.probability, _PER_CLIP)
        kept = {clip_id for clip_id, _ in worth_by_clip(pairs).most_common(size)}
        pairs = [pair for pair in pairs if pair.clip_id in kept]
    if not pairs:
        lacking = "has decided no tag to be true" if audit else "is sure enough of every label"
        raise InputError(
            f"{model} {lacking} on the clips with audio, so there is nothing to check."
        )
    with locked(collection.pk):
        campaign = _draft(collection, purpose, marketplace, pairs, str(model))
        by = User.objects.filter(pk=user_id or 0).first()
        record_decision(collection, "planned checks", f"{campaign}, from {model}.", by=by)
    return {
        "summary": f"“{campaign}” is drafted, with {len(pairs):,} tags to check.",
        "url": reverse("campaign-edit", args=[collection.slug, campaign.pk]),
        "campaign_id": campaign.pk,
    }


def doubtful(clip_ids: list[int], tags: list[str], probability: Any, per_clip: int) -> list[Pair]:
    """Each clip's least sure pairs, unsaved."""
    from modeling.numerics.checking import doubtful_pairs

    columns, doubts = (table.tolist() for table in doubtful_pairs(probability, per_clip))
    return [
        Pair(clip_id=clip_id, tag=tags[column], worth=doubt)
        for clip_id, *row in zip(clip_ids, columns, doubts, strict=True)
        for column, doubt in zip(*row, strict=True)
        if doubt
    ]


def worth_by_clip(pairs: Iterable[Pair]) -> Counter[int]:
    worth: dict[int, Any] = Counter()
    for pair in pairs:
        worth[pair.clip_id] += pair.worth
    return Counter(worth)


def store_pairs(campaign: Campaign, pairs: list[Pair]) -> None:
    """In place of its earlier ones. Call it under the lock."""
    campaign.pairs.all().delete()
    for pair in pairs:
        pair.campaign = campaign
    Pair.objects.bulk_create(pairs, batch_size=2000)


def rank_clips(clip_ids: Iterable[int], pairs: list[Pair]) -> None:
    """Give priority to the clips with most in doubt."""
    worth = worth_by_clip(pairs)
    top = max(worth.values(), default=1)
    clips = [Clip(pk=pk, priority=worth[pk] / top) for pk in clip_ids]
    Clip.objects.bulk_update(clips, ["priority"], batch_size=500)


def audit_precision(campaign: Campaign) -> list[TagPrecision]:
    """Each tag's, with a 95% interval. A pair is settled by more yeses than noes, or fewer."""
    return read_audit(campaign)[0]


def read_audit(campaign: Campaign) -> tuple[list[TagPrecision], tuple[int, int]]:
    """The precisions, and how many of the tags decided false were confirmed and were settled."""
    from modeling.numerics.checking import wilson_interval

    found, leads = [], _leads(campaign)
    for tag in sorted(leads[True], key=str.casefold):
        right, judged = _settled(leads[True][tag].values())
        figures = (right / judged, *wilson_interval(right, judged)) if judged else (None,) * 3
        found.append(TagPrecision(tag, len(leads[True][tag]), judged, right, *figures))
    return found, _settled(lead for each in leads[False].values() for lead in each.values())


def _settled(leads: Iterable[int]) -> tuple[int, int]:
    """How many pairs were confirmed, and how many were settled either way."""
    settled = [lead for lead in leads if lead]
    return sum(lead > 0 for lead in settled), len(settled)


def _leads(campaign: Campaign) -> dict[bool | None, dict[str, Counter[int]]]:
    """Each pair's yeses less its noes, by the model's decision, the tag's label now, and clip."""
    leads: dict[bool | None, dict[str, Counter[int]]] = defaultdict(lambda: defaultdict(Counter))
    if not (pairs := list(campaign.pairs.values_list("decided", "clip", "tag"))):
        return leads
    answers = campaign.rule_set.answers.accepted()
    clip_of = dict(answers.values_list("pk", "clip"))
    lead: Counter[tuple[int, str]] = Counter()
    for answer, rows in rows_of(answers).items():
        for row in rows:
            lead[clip_of.get(answer, 0), row.tag] += {YES: 1, NO: -1}.get(row.text, 0)
    known = find_spellings(campaign.collection, {tag for *_, tag in pairs})
    for decided, clip_id, text in pairs:
        if text not in known or not known[text].tag.hidden:
            label = known[text].tag.label if text in known else text
            leads[decided][label][clip_id] += lead[clip_id, text]
    return leads


def _draft(
    collection: Collection, purpose: str, marketplace: str, pairs: list[Pair], model: str
) -> Campaign:
    audit = purpose == Campaign.Checks.AUDIT
    per_clip = max(Counter(pair.clip_id for pair in pairs).values()) if audit else _PER_CLIP
    number = collection.campaigns.filter(checks=purpose).count() + 1
    last = collection.campaigns.order_by("pk").last()
    campaign = create_campaign(
        collection,
        name=f"{'Audit' if audit else 'Checks'} {number}",
        marketplace=marketplace,
        questions=[{"key": "check", "kind": "check", "prompt": _PROMPT, "per_clip": per_clip}],
        title=_TITLE,
        checks=purpose,
        checked_model=model,
        adaptive=not audit,
        listeners_per_clip=3 if audit else 5,
        subject=last.subject if last else Campaign.Subject.MUSIC,
    )
    store_pairs(campaign, pairs)
    if not audit:
        rank_clips(worth_by_clip(pairs), pairs)
    suggest_budget(campaign)
    campaign.save(update_fields=["budget"])
    return campaign
