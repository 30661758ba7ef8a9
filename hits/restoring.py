"""Carrying pay from a database that a restore replaces into the backup that takes its place.

A backup forgets what was paid after it, and the listeners and the marketplace do not. Rows are
matched by their random tokens, so the database of another installation changes nothing.
"""

from collections import Counter, defaultdict
from typing import Any

from django.db import connection
from django.db.models import Model, QuerySet

from annotation.collections import identify_listener
from annotation.locking import locked
from annotation.models import Collection, Identity, Listener
from hits.campaigns.actions import pause_campaign
from hits.ledger import book
from hits.marketplace import marketplace_of
from hits.models import Assignment, Bonus, Campaign, Hit, PayoutSheet
from hits.money import show
from hits.payments.bonuses import mark_bonus_paid
from hits.schedule import request_sync
from hits.work.assignments import (
    is_owed,
    locked_assignment,
    mark_approved,
    mark_rejected,
    mark_submitted,
)

_Row = dict[str, Any]
_State = Assignment.State
_REASON = "Carried over a restore"
_LOST = "Its answers came after the backup that was restored, so they are lost. Decide on its pay."
_STOPPED = "It had been stopped since the backup that was restored."
# A copy starts as nothing in the books, and takes none of the listener's words with it.
_BLANK = {
    **dict.fromkeys(["decision", "message", "error", "comment"], ""),
    **dict.fromkeys(["reserved", "reward", "fee"], 0),
    **dict.fromkeys(["id", "hit_id", "sheet_id", "consent_id", "background"]),
    "state": _State.ABANDONED,
    "unsent": False,
    "needs_review": False,
}


class Books:
    """What the database knows of pay, read before it is replaced."""

    def __init__(self) -> None:
        self._campaigns = _rows(Campaign, "id")
        self._assignments = _rows(Assignment, "campaign_id")
        self._bonuses = _rows(Bonus, "assignment_id")
        self._sheets = _rows(PayoutSheet, "id")
        self._hits = _rows(Hit, "id")
        self._identities = _rows(Identity, "listener_id")
        self._withdrawn: dict[int, Listener] = {}

    def carry(self) -> list[str]:
        """Bring the restored database's pay up to these books, and say what that took."""
        said = []
        for (known,) in self._campaigns.values():
            campaign = Campaign.objects.filter(token=known["token"]).first()
            if campaign is None or campaign.state == Campaign.State.DRAFT:
                if known["paid"] or known["owed"]:
                    paid, owed = (show(known[name], known["currency"]) for name in ("paid", "owed"))
                    said.append(
                        f"“{known['name']}” was not launched in the backup. It had paid {paid} and "
                        f"owed {owed}, which the restored books do not show."
                    )
            # A rehearsal's sandbox goes back in time with the backup.
            elif marketplace_of(campaign).pays_by_sheet or not campaign.rehearsal:
                with locked(campaign.collection_id):
                    said += self._carry_campaign(campaign, known)
        return said

    def _carry_campaign(self, campaign: Campaign, known: _Row) -> list[str]:
        paid, counts = campaign.paid, Counter[str]()
        for row in self._assignments[known["id"]]:
            bonuses = self._bonuses[row["id"]]
            assignment = campaign.assignments.filter(token=row["token"]).first()
            if assignment:
                counts["assignments brought up to date"] += self._carry_reward(assignment, row)
            elif assignment := self._copy(campaign, row):
                counts["later assignments kept without their answers"] += 1
                counts["of them waiting for a decision"] += assignment.needs_review
            if assignment:
                counts["bonuses"] += sum(self._carry_bonus(assignment, each) for each in bonuses)
        campaign.refresh_from_db()
        said = []
        if found := "; ".join(f"{what}: {count:,}" for what, count in counts.items() if count):
            since = show(campaign.paid - paid, campaign.currency)
            said.append(f"“{campaign}” had paid {since} since the backup. Carried over: {found}.")
            request_sync(campaign)
        if campaign.state == Campaign.State.RUNNING != known["state"]:
            pause_campaign(campaign, reason=_STOPPED)
            said.append(f"“{campaign}” is paused. {_STOPPED}")
        return said

    def _carry_reward(self, assignment: Assignment, row: _Row) -> bool:
        """Whether there was anything to carry. Pay that is final in the backup stays as it is."""
        before = assignment.state, assignment.sheet_id
        if assignment.state == _State.APPROVED:
            return False
        if not assignment.sheet_id and (row["state"] == _State.APPROVED or row["sheet_id"]):
            _owe(assignment, row)
            with locked_assignment(assignment):
                assignment.decision, assignment.by_person = Assignment.Decision.APPROVE, True
                assignment.unsent = assignment.needs_review = False
                assignment.sheet = self._sheet(assignment.campaign, row["sheet_id"])
        if row["state"] == _State.APPROVED:
            self._sheet(assignment.campaign, row["sheet_id"])
            mark_approved(assignment)
        elif row["state"] == _State.REJECTED and not assignment.sheet_id:
            with locked_assignment(assignment):
                if assignment.state == _State.SUBMITTED:
                    assignment.decision, assignment.message = row["decision"], row["message"]
                    assignment.by_person, assignment.unsent = True, False
            mark_rejected(assignment)
        return before != (assignment.state, assignment.sheet_id)

    def _copy(self, campaign: Campaign, row: _Row) -> Assignment | None:
        """An assignment that came after the backup, where its pay or its withdrawal matters.

        A marketplace's polling knows the copy, and so does not collect a withdrawn answer again.
        """
        identity = next(iter(self._identities[row["listener_id"]]), None)
        old_hit = next(iter(self._hits[row["hit_id"]]), None)
        hit = campaign.hits.filter(key=old_hit["key"], deleted=False).first() if old_hit else None
        collectable = old_hit and hit and not old_hit["deleted"]
        if identity and not self._bonuses[row["id"]] and (collectable or not row["reward"]):
            return None
        listener = self._listener(campaign, row["listener_id"], identity)
        if campaign.assignments.filter(listener=listener, remote_digest=row["remote_digest"]):
            return None
        links = {"campaign_id": campaign.pk, "listener_id": listener.pk, "hit_id": hit and hit.pk}
        assignment = Assignment.objects.create(**row | _BLANK | links)
        if hit:
            hit.collected += 1
            hit.save(update_fields=["collected"])
            place = marketplace_of(campaign).price[0] if hit.collected <= hit.wanted else 0
            mark_submitted(assignment, place=place, deadline=row["deadline"])
        if row["reward"]:
            _owe(assignment, row)
            if not self._carry_reward(assignment, row):
                with locked_assignment(assignment):
                    assignment.by_person = assignment.needs_review = True
                    assignment.error = _LOST
        return assignment

    def _listener(self, campaign: Campaign, pk: int, identity: _Row | None) -> Listener:
        if identity:
            who = {name: identity[name] for name in ("source", "external_id")}
            return identify_listener(campaign.collection, **who)
        if pk not in self._withdrawn:
            gone = campaign.collection.listeners.filter(pk=pk, withdrawn=True).first()
            self._withdrawn[pk] = gone or campaign.collection.listeners.create(withdrawn=True)
        return self._withdrawn[pk]

    def _carry_bonus(self, assignment: Assignment, row: _Row) -> bool:
        campaign, cost = assignment.campaign, row["amount"] + row["fee"]
        bonus = Bonus.objects.filter(key=row["key"]).first()
        before = bonus and (bonus.state, bonus.sheet_id)
        if bonus is None:
            fresh = {"id": None, "assignment_id": assignment.pk, "sheet_id": None}
            bonus = Bonus.objects.create(**row | fresh | {"state": Bonus.State.OWED})
            book(campaign, _REASON, assignment=assignment, owed=cost, fact=True)
        if bonus.state in (Bonus.State.PAID, Bonus.State.CANCELLED):
            return False
        bonus.sheet = self._sheet(campaign, row["sheet_id"]) or bonus.sheet
        if row["state"] in (Bonus.State.SENDING, Bonus.State.UNCERTAIN):
            bonus.state = Bonus.State.UNCERTAIN
        elif row["state"] == Bonus.State.CANCELLED:
            bonus.state = Bonus.State.CANCELLED
            book(campaign, "Bonus cancelled", assignment=assignment, owed=-cost)
        bonus.save()
        if row["state"] == Bonus.State.PAID:
            mark_bonus_paid(bonus)
        return before != (bonus.state, bonus.sheet_id)

    def _sheet(self, campaign: Campaign, pk: int | None) -> PayoutSheet | None:
        """The restored database's copy of a sheet, under the number on its file if that is free."""
        if pk is None:
            return None
        (row,) = self._sheets[pk]
        sheet = campaign.sheets.filter(created=row["created"]).first()
        if sheet is None:
            taken = PayoutSheet.objects.filter(pk=pk).exists()
            sheet = campaign.sheets.create(pk=None if taken else pk, total=row["total"])
        sheet.created, sheet.settled = row["created"], sheet.settled or row["settled"]
        sheet.save()
        return sheet


def unsettled_pay(collections: QuerySet[Collection]) -> list[str]:
    """A warning for each campaign with pay that may have been made since the backup."""
    owing = Campaign.objects.filter(collection__in=collections, owed__gt=0, rehearsal=False)
    return [
        f"“{campaign}” owes {show(campaign.owed, campaign.currency)} in the backup. Some of it may "
        "have been paid since. "
        + (
            "Check it against your own records before you pay a sheet."
            if marketplace_of(campaign).pays_by_sheet
            else "Press Reconcile now on its Money page before you award a bonus."
        )
        for campaign in owing.order_by("pk")
    ]


def _owe(assignment: Assignment, row: _Row) -> None:
    """Make it submitted, and owed what it had earned in the end."""
    mark_submitted(assignment, deadline=row["deadline"])
    with locked_assignment(assignment):
        owed = (assignment.reward + assignment.fee) * is_owed(assignment)
        more = row["reward"] + row["fee"] - owed
        book(assignment.campaign, _REASON, assignment=assignment, owed=more, fact=True)
        assignment.state = _State.SUBMITTED
        assignment.reward, assignment.fee, assignment.done = row["reward"], row["fee"], row["done"]


def _rows(model: type[Model], by: str) -> dict[Any, list[_Row]]:
    """The columns that the table and the model share: the table may be of another version."""
    with connection.cursor() as cursor:
        table = connection.introspection.get_table_description(cursor, model._meta.db_table)
    columns = {column.name for column in table} - {"payload"}
    names = [field.attname for field in model._meta.concrete_fields if field.column in columns]
    grouped = defaultdict(list)
    for row in model._base_manager.order_by("pk").values(*names).iterator():
        grouped[row[by]].append(row)
    return grouped
