"""A sitting's pages, and the two calls by which its task page goes from clip to clip."""

from contextlib import suppress

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.html import escape

from annotation.web.playback import audio_url, ranged_response
from hits.listening.access import listener_action, listener_view, posted_number
from hits.listening.practice import practice_page
from hits.listening.receipt import receipt
from hits.listening.task import check_answer, objections, task_context, worded_faults
from hits.marketplace import NotAdmittedError, marketplace_of
from hits.marketplaces.link import VISITORS
from hits.models import Assignment, Campaign, Turn
from hits.wording import sentence
from hits.work import headphones, sittings
from hits.work.answering import read_reply
from hits.work.assignments import resume_assignment
from hits.work.consent import current_consent
from hits.work.leases import has_clip_for
from hits.work.sittings import Step
from jobs.errors import InputError

_OUTCOMES = (Turn.State.ANSWERED, Turn.State.UNPLAYABLE, Turn.State.NO_MUSIC)
_TRAINING = [
    sentence("None"),
    sentence("Up to 2 years"),
    sentence("3 to 5 years"),
    sentence("6 to 10 years"),
    sentence("More than 10 years"),
]


class _ConsentForm(forms.Form):
    version = forms.IntegerField(widget=forms.HiddenInput)
    training = forms.ChoiceField(label=sentence("Musical training (optional)"), required=False)
    language = forms.CharField(
        label=sentence("First language (optional)"), required=False, max_length=60
    )
    contact = forms.CharField(
        label=sentence("Your name or email address"),
        max_length=200,
        help_text=sentence("So that you can be paid. It is kept apart from your answers."),
    )
    agree = forms.BooleanField(label=sentence("I have read this, and I agree to take part"))

    def __init__(self, assignment: Assignment, data: QueryDict | None = None) -> None:
        campaign, say = assignment.campaign, assignment.campaign.wording.say
        super().__init__(data, initial={"version": current_consent(campaign).version})
        self.fields["training"].choices = [  # type: ignore[attr-defined]
            ("", say(sentence("I would rather not say"))),
            *((each, say(each)) for each in _TRAINING),
        ]
        for field in self.fields.values():
            field.label, field.help_text = say(str(field.label)), escape(say(str(field.help_text)))
            field.error_messages = dict.fromkeys(
                [*field.error_messages, "max_length", "null_characters_not_allowed"],
                say(sentence("Please fill this in.")).replace("%", "%%"),
            )
        if assignment.consent_id or not campaign.ask_background:
            del self.fields["training"], self.fields["language"]
        elif campaign.subject != Campaign.Subject.MUSIC:
            del self.fields["training"]
        nameless = assignment.listener.identity.source == VISITORS
        if assignment.contact or not (campaign.reward and nameless):
            del self.fields["contact"]


@listener_view
def sitting(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    campaign = assignment.campaign
    if assignment.state == Assignment.State.ABANDONED and not assignment.listener.withdrawn:
        with suppress(NotAdmittedError):
            resume_assignment(assignment)
    step = sittings.step_of(assignment)
    if step == Step.CONSENT:
        return _consent_page(request, assignment, _ConsentForm(assignment))
    if step == Step.CHECK:
        return _check_page(request, assignment)
    if step == Step.PRACTICE:
        return practice_page(request, assignment)
    if step == Step.TASK:
        context = task_context(campaign, "sitting")
        context |= {"assignment": assignment, "may_stop": marketplace_of(campaign).pays_by_answer}
        return render(request, "listening/task.html", context)
    return receipt(request, assignment)


@listener_action
def consent(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    if sittings.step_of(assignment) == Step.CONSENT:
        form = _ConsentForm(assignment, request.POST)
        if not form.is_valid():
            return _consent_page(request, assignment, form)
        given = form.cleaned_data
        sittings.give_consent(
            assignment,
            version=given["version"],
            background={name: given[name] for name in ("training", "language") if given.get(name)},
            contact=given.get("contact", ""),
        )
    return redirect(assignment.sitting_path)


@listener_action
def check(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    choices = [request.POST.get(f"trial{trial}", "") for trial in range(headphones.TRIALS)]
    sittings.take_headphone_check(
        assignment, attempt=posted_number(request, "attempt"), choices=choices
    )
    return redirect(assignment.sitting_path)


@listener_view
def sound(request: HttpRequest, assignment: Assignment, number: int) -> HttpResponse:
    """Sound 0 sets the volume, and the rest are the trials."""
    if number > headphones.TRIALS:
        raise Http404
    if number:
        content = headphones.trial_sound(assignment.token, assignment.check_attempts, number - 1)
    else:
        content = headphones.volume_sound()
    return ranged_response(request, content, "audio/wav")


@listener_action
def deal(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    return _hand(assignment, sittings.deal(assignment))


@listener_action
def answer(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    """With `check=1`, an answer that draws warnings is not stored, so that it can be mended."""
    campaign = assignment.campaign
    outcome = request.POST.get("outcome") or Turn.State.ANSWERED
    offered = _OUTCOMES if campaign.subject == Campaign.Subject.MUSIC else _OUTCOMES[:2]
    if outcome not in offered:
        raise InputError(f"The outcome must be one of {', '.join(offered)}.")
    reply = read_reply(campaign, dict(request.POST.lists()))
    if request.POST.get("check") == "1" and any((found := objections(campaign, reply)).values()):
        return JsonResponse(found)
    turn_id = posted_number(request, "turn")
    if assignment.finished and sittings.is_pending(assignment, turn_id):  # From a tab left open.
        assignment = sittings.carry_on(assignment)
    try:
        stored, turns = sittings.answer_turn(assignment, turn_id, reply, outcome=outcome)
    except sittings.IncompleteError as error:
        return JsonResponse(worded_faults(campaign, error.faults), status=422)
    return _hand(assignment, turns, stored=stored)


@listener_action
def warnings(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    return check_answer(request, assignment.campaign)


@listener_action
def carry_on(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    if has_clip_for(assignment):  # Or an empty sitting would take the receipt's address.
        assignment = sittings.carry_on(assignment)
    return redirect(assignment.sitting_path)


@listener_action
def finish(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    if not marketplace_of(assignment.campaign).pays_by_answer:
        raise InputError(
            sentence("This sitting is paid as a whole, so it ends after its last clip.")
        )
    sittings.finish_sitting(assignment)
    return redirect(assignment.sitting_path)


def _hand(assignment: Assignment, turns: list[Turn], **more: str) -> HttpResponse:
    campaign = assignment.campaign
    step = Step.TASK if turns else sittings.step_of(assignment)
    return JsonResponse(
        {
            "step": step,
            "turns": [
                {
                    "id": turn.pk,
                    "audio": audio_url(turn.clip_id),
                    "asked": turn.asked or [],
                    "draft": turn.draft,
                }
                for turn in turns
            ],
            "done": assignment.done_before + assignment.done,
            "total": campaign.answers_per_assignment,
            "waiting": "" if turns else campaign.wording.say(_why_no_clip(campaign)),
            **more,
        }
    )


def _why_no_clip(campaign: Campaign) -> str:
    if not marketplace_of(campaign).pays_by_sheet:  # There a place runs out while they wait.
        return sentence(
            "There is no clip for you. Please return the study; that does not count against you."
        )
    if campaign.state == Campaign.State.PAUSED:
        return sentence("The study is paused. Your link will work again when it resumes.")
    return sentence("There is no clip for you at the moment. Your link will still work later.")


def _consent_page(request: HttpRequest, assignment: Assignment, form: forms.Form) -> HttpResponse:
    campaign = assignment.campaign
    context = {
        "campaign": campaign,
        "assignment": assignment,
        "marketplace": marketplace_of(campaign),
        "consent": (consent := current_consent(campaign)),
        "shown": consent.shown or consent,
        "form": form,
    }
    return render(request, "listening/consent.html", context)


def _check_page(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    context = {
        "campaign": assignment.campaign,
        "assignment": assignment,
        "trials": range(headphones.TRIALS),
        "attempts_left": sittings.checks_left(assignment),
    }
    return render(request, "listening/check.html", context)
