"""What must hold of a campaign between any two transactions. Import it once Django is set up."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.db import connection, transaction
from django.db.models import Count, F, Q, Sum

from annotation.models import Answer, Spelling, Standing
from annotation.questions import YES
from annotation.questions.actions import rows_of
from annotation.text import split_tags
from benchmarks._forms import Form
from hits.models import Campaign, Slot, Turn
from hits.work.answering import read_reply, scene_for

_TOTALS = ("reserved", "owed", "paid", "fees")


def broken_promises(campaign_id: int, acknowledged: Mapping[int, Form]) -> list[str]:
    """`acknowledged` has what was sent for each turn whose listener saw it accepted."""
    with _snapshot():
        campaign = Campaign.objects.get(pk=campaign_id)
        checks = _answers(campaign, acknowledged) | _slots(campaign) | _money(campaign)
    return [f"{campaign}: {fault}" for fault, found in checks.items() if found]


def count_answers(campaign_id: int) -> int:
    return Answer.objects.filter(rule_set__campaign=campaign_id).count()


@contextmanager
def _snapshot() -> Iterator[None]:
    with transaction.atomic():
        if connection.vendor == "postgresql":
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield


def _answers(campaign: Campaign, acknowledged: Mapping[int, Form]) -> dict[str, object]:
    answers = Answer.objects.filter(rule_set=campaign.rule_set_id)
    rows = answers.annotate(n=Count("triples"))
    stored = {turn: rest for turn, *rest in rows.values_list("turn", "pk", "typed", "n")}
    responses = rows_of(answers)
    turns = campaign.turns.filter(pk__in=acknowledged).select_related("clip")

    def is_as_sent(turn: Turn) -> bool:
        reply = read_reply(campaign, {name: [v] for name, v in acknowledged[turn.pk].items()})
        scene = scene_for(campaign, turn.clip, turn.asked)
        pk, typed, _ = stored.get(turn.pk, (None, None, 0))
        whole = reply.rows(campaign, scene) if campaign.task else []
        return typed == reply.typed and responses[pk] == whole

    def tags_in(pk: int, typed: dict[str, str]) -> set[str]:
        yes = {row.tag for row in responses[pk] if row.text == YES and row.tag}
        return yes | {tag for field in typed.values() for tag in split_tags(field)}

    standings = Standing.objects.filter(rule_set=campaign.rule_set_id)
    counted = Count("listener__answers", filter=Q(listener__answers__task=campaign.task))
    tally = "tally" if campaign.task else "listener__tally"
    tallies = standings.annotate(n=counted).values_list(tally, "n")
    spellings = Spelling.objects.filter(collection=campaign.collection_id)
    return {
        "an acknowledged answer is lost or altered": sum(map(is_as_sent, turns))
        != len(acknowledged),
        "an answer belongs to no turn, so it was stored twice": None in stored,
        "an answer has too few or too many triples": any(
            len(tags_in(pk, typed)) != triples for pk, typed, triples in stored.values()
        ),
        "a listener's tally is not of their answers": any(
            kept is None or kept["answers"] != n for kept, n in tallies
        ),
        "a spelling's uses are not its triples": spellings.annotate(
            n=Sum("triples__count", default=0)
        )
        .exclude(uses=F("n"))
        .exists(),
        "a verdict does not follow from its standing": answers.filter(
            accepted=True,
            listener__in=standings.filter(rejected=True, stale_after=None).values("listener"),
        ).exists(),
    }


def _slots(campaign: Campaign) -> dict[str, object]:
    def beyond(rows: object, *fields: str, limit: int) -> bool:
        return rows.values(*fields).annotate(n=Count("pk")).filter(n__gt=limit).exists()

    slots, turns = campaign.slots.all(), campaign.turns.all()
    return {
        "a clip has more slots than its target": beyond(
            slots, "clip", limit=campaign.listeners_per_clip
        ),
        "a clip was reposted beyond the cap": slots.values("clip")
        .annotate(n=Sum("reposts"))
        .filter(n__gt=campaign.max_reposts)
        .exists(),
        "a listener was given a clip twice": beyond(
            turns.exclude(expires=None), "listener", "clip", limit=1
        ),
        "a clip is leased without a slot": turns.filter(state=Turn.State.LEASED)
        .exclude(slot__state=Slot.State.LEASED)
        .exists(),
        "a slot is filled without an accepted answer": slots.filter(state=Slot.State.FILLED)
        .filter(Q(turn__answer=None) | Q(turn__answer__accepted=False))
        .exists(),
    }


def _money(campaign: Campaign) -> dict[str, object]:
    totals = [getattr(campaign, name) for name in _TOTALS]
    sums = campaign.payments.aggregate(**{f"all_{n}": Sum(n, default=0) for n in _TOTALS})
    approved = campaign.payments.filter(reason="Approved").values("assignment")
    return {
        "the totals are not the ledger's sums": list(sums.values()) != totals,
        "a total is below nought": min(totals) < 0,
        "more is committed than the budget": campaign.committed > campaign.budget,
        "an assignment was paid twice": approved.annotate(n=Count("pk")).filter(n__gt=1).exists(),
        "the pay is not that of the answers": campaign.marketplace == "link"
        and campaign.owed + campaign.paid != campaign.reward * count_answers(campaign.pk),
    }
