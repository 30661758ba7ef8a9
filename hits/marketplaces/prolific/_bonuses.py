"""Paying bonuses through a call that has no key, and that pays again if it is repeated.

The call is made once, and its reply says only that it was received. A bonus is paid when it shows
on its submission, some minutes later. One that never shows is flagged for a person. The call
carries no reason, so that goes to the listener as a message.
"""

from datetime import datetime, timedelta

from annotation.locking import locked
from hits.marketplace import RefusedError
from hits.marketplaces.prolific._connection import remember, tell_once
from hits.marketplaces.prolific.client import ProlificClient, ProlificRefusal
from hits.models import Bonus, Campaign
from hits.money import show
from hits.payments.bonuses import mark_bonus_paid, move_bonus

_State = Bonus.State
_TIME_TO_SHOW = timedelta(minutes=30)


def send_bonus(client: ProlificClient, campaign: Campaign, bonus: Bonus) -> None:
    shown = client.list_bonuses(bonus.assignment.remote_id)
    attempt = campaign.remote.get("bonuses", {}).get(bonus.key)
    if _has_shown(campaign, bonus, shown):
        _confirm(client, campaign, bonus)
    elif bonus.state == _State.OWED:
        if not _equal_on_its_way(bonus):
            _pay(client, campaign, bonus, shown)
    elif not attempt or client.now() > datetime.fromisoformat(attempt["sent"]) + _TIME_TO_SHOW:
        _flag(campaign, bonus, accepted=bool(attempt and attempt.get("accepted")))


def resume_uncertain(client: ProlificClient, campaign: Campaign) -> None:
    """A flagged bonus that shows after all needs no person: `send_bonus` will confirm it."""
    for bonus in Bonus.objects.filter(assignment__campaign=campaign, state=_State.UNCERTAIN):
        shown = client.list_bonuses(bonus.assignment.remote_id)
        if _has_shown(campaign, bonus, shown) and not _equal_on_its_way(bonus):
            move_bonus(bonus, _State.UNCERTAIN, _State.SENDING)


def _equal_on_its_way(bonus: Bonus) -> bool:
    """A submission shows only amounts, so equal bonuses go one at a time."""
    return bonus.assignment.bonuses.filter(state=_State.SENDING, amount=bonus.amount).exists()


def _pay(client: ProlificClient, campaign: Campaign, bonus: Bonus, shown: list[int]) -> None:
    amounts = {bonus.assignment.remote_id: bonus.amount}
    batch = client.create_bonuses(campaign.remote["study"], amounts)
    if not bonus.amount <= batch.total <= 2 * bonus.amount:  # As if cents were read as dollars.
        asked, total = (show(cents, campaign.currency) for cents in (bonus.amount, batch.total))
        raise RefusedError(f"Prolific would charge {total} for a bonus of {asked}.")
    with locked(campaign.collection_id):
        if not move_bonus(bonus, _State.OWED, _State.SENDING):
            return
        # Equal bonuses that were paid on Prolific's own site must not be taken for this one.
        attempt = {"sent": client.now().isoformat(), "others": max(0, _unexplained(bonus, shown))}
        _note(campaign, bonus, attempt)
        Bonus.objects.filter(pk=bonus.pk).update(remote_id=batch.id, error="")
    try:
        client.pay_bonuses(batch.id)
    except ProlificRefusal:
        with locked(campaign.collection_id):
            move_bonus(bonus, _State.SENDING, _State.OWED)
            _note(campaign, bonus, None)
        raise
    _note(campaign, bonus, {**attempt, "accepted": True})


def _unexplained(bonus: Bonus, shown: list[int]) -> int:
    """How many bonuses of this amount the submission shows, beyond those in our books."""
    paid = bonus.assignment.bonuses.filter(state=_State.PAID, amount=bonus.amount)
    return shown.count(bonus.amount) - paid.count()


def _has_shown(campaign: Campaign, bonus: Bonus, shown: list[int]) -> bool:
    attempt = campaign.remote.get("bonuses", {}).get(bonus.key)
    return bool(attempt) and _unexplained(bonus, shown) > attempt["others"]


def _confirm(client: ProlificClient, campaign: Campaign, bonus: Bonus) -> None:
    """The reason goes first, since no round comes back to a bonus that is paid."""
    participant, error = client.get_submission(bonus.assignment.remote_id).participant, ""
    text = f"You have been paid a bonus of {show(bonus.amount, campaign.currency)}. {bonus.reason}"
    try:
        tell_once(client, campaign, participant, text, key=bonus.key)
    except ProlificRefusal as refusal:
        if refusal.transient:
            raise
        error = f"It was paid, but its reason could not be sent. {refusal}"
    with locked(campaign.collection_id):
        mark_bonus_paid(bonus)
        Bonus.objects.filter(pk=bonus.pk).update(error=error)
        _note(campaign, bonus, None)


def _flag(campaign: Campaign, bonus: Bonus, *, accepted: bool) -> None:
    sent = "Prolific accepted this bonus" if accepted else "Prolific's reply to this bonus was lost"
    error = (
        f"{sent}, and it has not shown on the submission. "
        "Look there, and at the workspace's balance, before you send it again."
    )
    with locked(campaign.collection_id):
        if move_bonus(bonus, _State.SENDING, _State.UNCERTAIN):
            Bonus.objects.filter(pk=bonus.pk).update(error=error)


def _note(campaign: Campaign, bonus: Bonus, attempt: dict[str, object] | None) -> None:
    attempts = {**campaign.remote.get("bonuses", {}), bonus.key: attempt}
    remember(campaign, bonuses={key: each for key, each in attempts.items() if each})
