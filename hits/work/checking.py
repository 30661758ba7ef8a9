"""Choosing the tags that a listener is asked to check on a clip."""

from typing import Any

from django.db.models import Count, QuerySet

from annotation.models import Answer, Clip, GoldAnswer, Triple
from annotation.models.catalogue import ClipQuerySet
from annotation.questions import by_question
from annotation.statements import prepared
from annotation.vocabulary.spellings import find_spellings
from hits.models import Campaign, Pair
from jobs.portable import Bytewise


def tags_to_check(campaign: Campaign, clip: Clip, listener_id: int | None) -> list[str] | None:
    """None if the task chooses none. A gold clip's are those of its right answer.

    Otherwise they are its planned pairs, or else the tags that others typed for it most often.
    They come in alphabetical order, which gives nothing away.
    """
    if not (most := campaign.asks_per_clip):
        return None
    for gold in _gold_answer(campaign.task.pk or 0, clip.pk):  # type: ignore[union-attr]
        rows = by_question(gold.rows)
        return max(
            ([r.tag for r in rows[q.key]] for q in campaign.questions if q.asks_per_clip), key=len
        )
    ranked = _planned(campaign.pk, clip.pk) if campaign.checks else _commonest(clip.pk)
    tags = [tag for tag, _ in ranked]
    theirs = {tag_id for (tag_id,) in _given_by(listener_id or 0, clip.pk)}
    known = find_spellings(campaign.collection, tags)
    barred = {tag for tag, each in known.items() if each.tag.hidden or each.tag_id in theirs}
    return sorted([tag for tag in tags if tag not in barred][:most], key=str.casefold)


def checkable(campaign: Campaign, clips: ClipQuerySet) -> ClipQuerySet:
    if campaign.checks and campaign.pk:
        return clips.filter(pk__in=campaign.pairs.values("clip"))
    return clips.filter(pk__in=_given().values("answer__clip"))


@prepared
def _gold_answer(task: int, clip: int) -> QuerySet[GoldAnswer]:
    return GoldAnswer.objects.filter(task=task, clip=clip).order_by("pk")[:1]


@prepared
def _planned(campaign: int, clip: int) -> QuerySet[Pair, tuple[str, Any]]:
    pairs = Pair.objects.filter(campaign=campaign, clip=clip)
    return pairs.order_by("-worth", "pk").values_list("tag", "worth")


@prepared
def _commonest(clip: int) -> QuerySet[Triple, tuple[str, Any]]:
    counted: Any = _given().filter(answer__clip=clip).values_list("spelling__tag__label")
    ranked = counted.annotate(n=Count("answer", distinct=True))
    return ranked.order_by("-n", Bytewise("spelling__tag__label"))


@prepared
def _given_by(listener: int, clip: int) -> QuerySet[Triple, tuple[int]]:
    own = Triple.objects.filter(answer__clip=clip, answer__listener=listener)
    return own.values_list("spelling__tag")


def _given() -> QuerySet[Triple]:
    answers = Answer.objects.accepted().filter(task=None)
    return Triple.objects.filter(answer__in=answers, spelling__tag__hidden=False)
