"""The one place where a campaign's money moves."""

from typing import Any

from django.db.models import BigIntegerField, F, QuerySet
from django.db.models.functions import Cast

from annotation.locking import at_commit, guarded, is_parallel
from annotation.statements import add, insert, prepared_update, reread
from hits.models import Assignment, Campaign, Payment
from hits.money import show
from jobs.errors import InputError

_TOTALS = ["reserved", "owed", "paid", "fees"]


class OverBudgetError(InputError):
    pass


def book(
    campaign: Campaign,
    reason: str,
    *,
    assignment: Assignment | None = None,
    reserved: int = 0,
    owed: int = 0,
    paid: int = 0,
    fees: int = 0,
    fact: bool = False,
) -> None:
    """Append an entry that moves the four totals by these cents, unless it breaks the budget.

    `fact` is for what a marketplace has already done: the books must say so whatever the budget.
    """
    moves = {"reserved": reserved, "owed": owed, "paid": paid, "fees": fees}
    if not any(moves.values()):
        return
    # A refusal comes before any write, so a caller that has the lock needs no savepoint.
    with guarded(campaign.collection_id):
        if is_parallel():  # If the budget then refuses, all is done again, the other way.
            _move_at_commit(campaign, *moves.values(), 0)
        else:
            if (more := sum(moves.values())) > 0 and not fact:
                require_budget(campaign, more)
            add(campaign, budget=0, **moves)  # The budget is read back, in step with the totals.
        entry = Payment(
            campaign=campaign,
            assignment=assignment,
            reason=reason,
            currency=campaign.currency,
            **moves,
        )
        insert(entry)


def has_uncommitted(campaign: Campaign, cents: int) -> bool:
    """Call it after `book`. In parallel it is taken on trust, and checked at the commit."""
    if is_parallel():
        _move_at_commit(campaign, 0, 0, 0, 0, cents)
    return is_parallel() or cents <= campaign.uncommitted


def require_budget(campaign: Campaign, cents: int) -> None:
    refresh_totals(campaign)
    if cents > campaign.uncommitted:
        needed = show(campaign.committed + cents, campaign.currency)
        raise OverBudgetError(
            f"That costs {show(cents, campaign.currency)}, which is more than the budget has left. "
            f"An owner can raise the budget to {needed} under Extend."
        )


def refresh_totals(campaign: Campaign) -> None:
    reread(campaign, "budget", *_TOTALS)


def _move_at_commit(campaign: Campaign, *cents: int) -> None:
    at_commit(_move_within_budget, campaign.pk, amounts=cents, must=True)


@prepared_update
def _move_within_budget(pk: int, *cents: Any) -> tuple[QuerySet[Campaign], dict[str, Any]]:
    """`cents` are the four totals' moves, and then what must be left over."""
    *moves, spare = (Cast(each, BigIntegerField()) for each in cents)
    totals = {name: F(name) + move for name, move in zip(_TOTALS, moves, strict=True)}
    return Campaign.objects.filter(pk=pk, budget__gte=sum(totals.values(), spare)), totals
