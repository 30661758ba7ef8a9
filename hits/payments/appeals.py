"""A listener's appeal against refused pay or excluded answers."""

from django.utils import timezone

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import Answer, User
from annotation.screening import override_verdict
from annotation.screening.catching_up import catch_up
from hits.models import Appeal, Assignment
from hits.payments.decisions import decide_assignment, obstacle
from hits.schedule import request_sync
from hits.wording import sentence
from jobs.errors import InputError

__all__ = ["decide_appeal", "lodge_appeal"]

_REFUSALS = (Assignment.Decision.REJECT, Assignment.Decision.RETURN)


def can_appeal(assignment: Assignment) -> bool:
    """Whether some decision against the listener has not been appealed, and no appeal is open."""
    last = Appeal.objects.filter(assignment=assignment).first()
    if assignment.listener.withdrawn or (last and last.upheld is None):
        return False
    return bool(_grounds(assignment) - set(last.grounds if last else ()))


def lodge_appeal(assignment: Assignment, text: str) -> Appeal:
    collection = assignment.campaign.collection
    if not text.strip():
        raise InputError(sentence("Say why you think that the decision is wrong."))
    with locked(collection.pk):
        catch_up(listener=assignment.listener_id)  # The receipt shows what that will find.
        assignment.refresh_from_db()
        appeal = Appeal.objects.filter(assignment=assignment).first()
        if not can_appeal(assignment):
            if appeal:
                return appeal
            raise InputError(
                sentence("Nothing of yours was rejected, so there is nothing to appeal.")
            )
        if appeal:
            appeal.earlier.append(
                {key: getattr(appeal, key) for key in ("text", "upheld", "reply")}
            )
        appeal = appeal or Appeal(assignment=assignment)
        appeal.text, appeal.upheld, appeal.reply, appeal.created = text, None, "", timezone.now()
        appeal.grounds = sorted(_grounds(assignment))
        appeal.save()
        listener = assignment.listener
        record_decision(collection, "appeal lodged", f"{assignment}.", by=None, listener=listener)
        request_sync(assignment.campaign)
        return appeal


def upholding_pays(assignment: Assignment) -> bool:
    withheld = _refused(assignment) or assignment.needs_review
    return withheld and not obstacle(assignment)


def decide_appeal(
    appeal: Appeal, *, upheld: bool, reply: str = "", restore: bool = True, by: User | None
) -> None:
    """Upholding pays what was withheld and, with `restore`, accepts the excluded answers too."""
    assignment = appeal.assignment
    collection = assignment.campaign.collection
    with locked(collection.pk):
        catch_up(listener=assignment.listener_id)
        assignment.refresh_from_db()
        row = Appeal.objects.filter(pk=appeal.pk)
        if not row.filter(upheld=None).update(upheld=upheld, reply=reply):
            raise InputError("This appeal has been decided already.")
        if upheld and upholding_pays(assignment):
            decide_assignment(assignment, Assignment.Decision.APPROVE, by=by)
        if upheld and restore:
            for answer in Answer.objects.filter(turn__assignment=assignment, accepted=False):
                override_verdict(answer, True, by=by)
        # What has been put right can be appealed again, should it be decided against them anew.
        row.update(grounds=sorted(_grounds(assignment) & set(row.get().grounds)))
        action = "upheld appeal" if upheld else "declined appeal"
        record_decision(collection, action, f"{assignment}.", by=by, listener=assignment.listener)
        request_sync(assignment.campaign)


def _grounds(assignment: Assignment) -> set[str]:
    excluded = Answer.objects.filter(turn__assignment=assignment, accepted=False)
    answers = {f"answer {pk}" for pk in excluded.values_list("pk", flat=True)}
    return answers | ({assignment.decision} if _refused(assignment) else set())


def _refused(assignment: Assignment) -> bool:
    return assignment.decision in _REFUSALS and assignment.state != Assignment.State.ABANDONED
