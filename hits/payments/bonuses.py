"""Bonuses, and topping listeners up to an hourly rate."""

import math

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import User
from hits.campaigns.planning import earnings
from hits.ledger import book, require_budget
from hits.marketplace import marketplace_of
from hits.models import Assignment, Bonus, Campaign
from hits.models.campaigns import new_token
from hits.money import show
from hits.schedule import request_sync
from hits.wording import sentence
from hits.work.assignments import PAID_BY_BONUS
from jobs.errors import InputError

__all__ = ["award_bonus", "plan_top_up", "resolve_bonus", "top_up"]

_State = Bonus.State


def award_bonus(
    assignment: Assignment, amount: int, *, reason: str, by: User | None, key: str = ""
) -> Bonus:
    """Owe a bonus of `amount` cents, for a worker to send. A `key` seen before adds nothing."""
    campaign = assignment.campaign
    if amount < 1 or not reason.strip():
        raise InputError("A bonus needs an amount of at least 0.01, and a reason.")
    with locked(campaign.collection_id):
        if key and (earlier := assignment.bonuses.filter(key=key).first()):
            return earlier
        if campaign.assignments.filter(pk=assignment.pk, listener__withdrawn=True).exists():
            raise InputError("This listener has withdrawn, so we no longer know whom to pay.")
        if campaign.assignments.filter(pk=assignment.pk, hit__deleted=True).exists():
            raise InputError(
                f"The HIT of {assignment} was deleted at the close, so MTurk cannot pay a bonus."
            )
        fee = marketplace_of(campaign).fee(amount)
        book(campaign, "Bonus awarded", assignment=assignment, owed=amount + fee)
        # A time-out is not final, and no rule should pay for the same work again.
        timed_out = campaign.assignments.filter(pk=assignment.pk, state=Assignment.State.ABANDONED)
        timed_out.update(held=PAID_BY_BONUS)
        text = f"{show(amount, campaign.currency)} for {assignment}."
        record_decision(
            campaign.collection, "awarded bonus", text, by=by, listener=assignment.listener
        )
        request_sync(campaign)
        return assignment.bonuses.create(
            amount=amount, fee=fee, reason=reason.strip(), key=key or new_token()
        )


def plan_top_up(campaign: Campaign, hourly: int) -> list[tuple[Assignment, int]]:
    """The cents that each listener lacks for `hourly` cents an hour, on their last assignment."""
    done = campaign.assignments.filter(listener__withdrawn=False).exclude(
        state__in=[Assignment.State.WORKING, Assignment.State.ABANDONED]
    )
    done = done.exclude(needs_review=True).exclude(hit__deleted=True)
    last = {assignment.listener_id: assignment for assignment in done.order_by("pk")}
    lacking = (
        (last[listener], math.ceil(round(hourly * seconds / 3600, 6)) - cents)
        for listener, (cents, seconds) in earnings(campaign).items()
        if listener in last
    )
    return [(assignment, cents) for assignment, cents in lacking if cents > 0]


def top_up(
    campaign: Campaign, hourly: int, *, by: User | None, most: int | None = None
) -> list[Bonus]:
    """Bring everyone up to `hourly` cents an hour, or nobody. Doing it again adds nothing.

    `most` is the cost in cents that the owner was shown.
    """
    reason = campaign.wording.say(
        sentence("This brings your pay up to {rate} an hour. Thank you."),
        rate=show(hourly, campaign.currency),
    )
    fee = marketplace_of(campaign).fee
    with locked(campaign.collection_id):
        plan = plan_top_up(campaign, hourly)
        cost = sum(cents + fee(cents) for _, cents in plan)
        if most is not None and cost > most:
            now = show(cost, campaign.currency)
            raise InputError(f"More work has come in, and it now costs {now}. Nothing was paid.")
        require_budget(campaign, cost)
        return [award_bonus(assignment, cents, reason=reason, by=by) for assignment, cents in plan]


def resolve_bonus(bonus: Bonus, outcome: str, *, by: User | None) -> None:
    """A person's word on a stuck bonus: it was `paid`, we should `resend` it, or `cancel` it."""
    campaign = bonus.assignment.campaign
    with locked(campaign.collection_id):
        bonus.refresh_from_db()
        unsent = bonus.state == _State.OWED and not bonus.sheet_id
        if bonus.state != _State.UNCERTAIN and not (unsent and outcome == "cancel"):
            raise InputError(f"This bonus is {bonus.state}, and there is nothing to resolve.")
        if outcome == "paid":
            mark_bonus_paid(bonus)
        elif outcome == "resend":
            move_bonus(bonus, _State.UNCERTAIN, _State.OWED)
            request_sync(campaign)
        elif outcome == "cancel":
            move_bonus(bonus, bonus.state, _State.CANCELLED)
            owed = -(bonus.amount + bonus.fee)
            book(campaign, "Bonus cancelled", assignment=bonus.assignment, owed=owed)
        else:
            raise InputError("Say whether the bonus was paid, or should be resent or cancelled.")
        text = f"Bonus {bonus.pk}: {outcome}."
        listener = bonus.assignment.listener
        record_decision(campaign.collection, "resolved bonus", text, by=by, listener=listener)


def move_bonus(bonus: Bonus, old: str, new: str) -> bool:
    """Change its state if it is still `old`. Only whoever moves it to SENDING may send it."""
    with locked(bonus.assignment.campaign.collection_id):
        moved = Bonus.objects.filter(pk=bonus.pk, state=old).update(state=new)
    if moved:
        bonus.state = new
    return bool(moved)


def mark_bonus_paid(bonus: Bonus) -> None:
    campaign = bonus.assignment.campaign
    with locked(campaign.collection_id):
        unpaid = Bonus.objects.filter(pk=bonus.pk).exclude(
            state__in=[_State.PAID, _State.CANCELLED]
        )
        if unpaid.update(state=_State.PAID, error="", retry_at=None):
            bonus.state = _State.PAID
            book(
                campaign,
                "Bonus paid",
                assignment=bonus.assignment,
                owed=-(bonus.amount + bonus.fee),
                paid=bonus.amount,
                fees=bonus.fee,
            )
