"""Reading HITs and assignments back. An answer reaches Earmark this way and no other."""

from typing import Any

from annotation.locking import locked
from hits.marketplace import RefusedError
from hits.marketplaces.mturk._client import Client
from hits.marketplaces.mturk._posting import annotation_of, retire_hit
from hits.marketplaces.mturk._qualifications import source_of
from hits.marketplaces.mturk._xml import read_answers
from hits.models import Assignment, Campaign, Hit, Slot, Turn
from hits.work import assignments
from hits.work.answering import read_reply, storable, store_answer, timed

STATES = {
    "Submitted": Assignment.State.SUBMITTED,
    "Approved": Assignment.State.APPROVED,
    "Rejected": Assignment.State.REJECTED,
}
_COUNTS = (
    "MaxAssignments",
    "NumberOfAssignmentsAvailable",
    "NumberOfAssignmentsPending",
    "NumberOfAssignmentsCompleted",
)


def collect_hits(client: Client, campaign: Campaign, cost: int, *, thorough: bool) -> None:
    """One listing shows which HITs have changed; only those have their assignments read."""
    hits = list(campaign.hits.filter(deleted=False))
    if not hits:
        return
    listed = {each.get("RequesterAnnotation"): each for each in client.each("list_hits", "HITs")}
    for hit in hits:
        remote = listed.get(annotation_of(hit)) or (hit.remote_id and _look_up(client, hit))
        if not remote:
            if hit.remote_id:
                retire_hit(hit, cost)
            continue
        seen = {
            "remote_id": remote["HITId"],
            "places": remote["MaxAssignments"],
            "expires": remote["Expiration"],
            "counts": [remote.get(name) for name in _COUNTS],
        }
        if thorough or hit.counts != seen["counts"]:
            collect_assignments(client, hit, remote["HITId"], cost)
        if any(getattr(hit, name) != value for name, value in seen.items()):
            Hit.objects.filter(pk=hit.pk).update(**seen)


def collect_assignments(client: Client, hit: Hit, remote_id: str, cost: int) -> None:
    known = {assignment.remote_digest: assignment for assignment in hit.assignments.all()}
    for remote in list(client.each("list_assignments_for_hit", "Assignments", HITId=remote_id)):
        assignment = known.get(assignments.digest(remote["AssignmentId"]))
        adopt_status(assignment or _receive(hit, remote, cost), remote["AssignmentStatus"])


def adopt_status(assignment: Assignment, status: str) -> None:
    if STATES[status] == assignment.state:
        return
    if STATES[status] == Assignment.State.APPROVED:
        assignments.mark_approved(assignment)
    elif STATES[status] == Assignment.State.REJECTED:
        assignments.mark_rejected(assignment)


def _receive(hit: Hit, remote: dict[str, Any], cost: int) -> Assignment:
    campaign = hit.campaign
    with locked(campaign.collection_id):
        assignment = assignments.open_assignment(
            campaign,
            source=source_of(campaign),
            external_id=remote["WorkerId"],
            remote_id=remote["AssignmentId"],
        )
        if assignment.hit_id:
            return assignment
        hit.refresh_from_db(fields=["collected", "wanted"])
        hit.collected += 1
        hit.save(update_fields=["collected"])
        assignment.hit, assignment.done = hit, 1
        assignment.payload = storable(remote.get("Answer", ""))
        assignment.save()
        place = cost if hit.collected <= hit.wanted else 0  # Else someone extended it by hand.
        assignments.mark_submitted(assignment, place=place, deadline=remote.get("AutoApprovalTime"))

        turn = Turn.objects.create(
            campaign=campaign,
            assignment=assignment,
            listener=assignment.listener,
            clip=hit.clip,
            task=campaign.task,
            asked=hit.asked,
        )
        hit.drafts.filter(assignment=assignment.remote_digest).delete()
        if slot := hit.slots.filter(state=Slot.State.LEASED, turn=None).first():
            Slot.objects.filter(pk=slot.pk).update(turn=turn)
        try:
            fields = read_answers(assignment.payload)
        except ValueError as error:  # It may be no fault of the listener's, so a person decides.
            fields = {}
            Assignment.objects.filter(pk=assignment.pk).update(
                by_person=True, needs_review=True, error=str(error)
            )
        reply = read_reply(campaign, fields)
        elapsed = (remote["SubmitTime"] - remote["AcceptTime"]).total_seconds()
        store_answer(turn, reply, seconds=timed(campaign, reply, elapsed=elapsed))
        return assignment


def _look_up(client: Client, hit: Hit) -> dict[str, Any] | None:
    """A HIT that the listing lacks, unless it has been deleted."""
    try:
        remote = client.call("get_hit", HITId=hit.remote_id)["HIT"]
    except RefusedError as error:
        if error.code == "hitdoesnotexist":
            return None
        raise
    return None if remote["HITStatus"] == "Disposed" else remote
