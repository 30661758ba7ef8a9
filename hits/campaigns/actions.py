"""Creating, launching, pausing, resuming, extending and closing campaigns."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import Any

from django.utils import timezone

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import Collection, RuleSet, User
from annotation.questions import read_questions
from annotation.questions.actions import carry_gold_answers, ensure_task
from annotation.rules import FIXED_LIST_OFF, Policy
from annotation.screening import create_rule_set
from hits.campaigns.planning import (
    Quote,
    choose_clips,
    default_policy,
    measured_pay,
    policy_of,
    quote_campaign,
)
from hits.campaigns.presets import estimate_seconds, fit_texts, fitting_consent, set_questions
from hits.marketplace import marketplace_class, marketplace_of
from hits.models import Campaign, Slot
from hits.money import show
from hits.schedule import request_sync
from hits.wording import Wording, check_rewording
from hits.work import slots
from hits.work.consent import DEFAULT_CONSENT, current_consent, revise_consent
from hits.work.pricing import affordable_answers, gold_clips, longest_sitting
from jobs.errors import InputError

__all__ = [
    "close_campaign",
    "copy_campaign",
    "create_campaign",
    "default_policy",
    "delete_draft",
    "extend_campaign",
    "launch_campaign",
    "pause_campaign",
    "reprioritise_campaign",
    "resume_campaign",
    "reword_campaign",
]

_State = Campaign.State
# Not the whole row: a worker may be writing its own columns.
_STEERED = [
    *("state", "pause_reason", "watched_from", "pilot_tracks", "budget", "listeners_per_clip"),
    *("answers_per_assignment", "longest_sitting"),
]
_NOT_COPIED = {
    *("id", "rule_set", "token", "created", "remote", "reserved", "owed", "paid", "fees", "state"),
    *("pause_reason", "watched_from", "next_sync", "sync_lease", "sync_error", "reconciliation"),
    *("longest_sitting", "checks", "checked_model"),
}


def create_campaign(
    collection: Collection,
    *,
    name: str,
    marketplace: str,
    policy: Policy | None = None,
    consent: str = DEFAULT_CONSENT,
    questions: list[dict[str, Any]] | None = None,
    **settings: Any,
) -> Campaign:
    """A draft. `settings` are fields of `Campaign`, with money in cents.

    Without `questions`, it has the paper's task.
    """
    settings = marketplace_class(marketplace).defaults | settings
    campaign = Campaign(collection=collection, name=name, marketplace=marketplace, **settings)
    if questions is not None:
        set_questions(campaign, read_questions(questions))
        campaign.seconds_per_answer = settings.get("seconds_per_answer", estimate_seconds(campaign))
    save_draft(campaign, policy=policy or policy_of(campaign), consent=consent)
    return campaign


def save_draft(campaign: Campaign, *, policy: Policy, consent: str) -> None:
    if campaign.fixed_tags:
        policy = replace(policy, disabled=policy.disabled | FIXED_LIST_OFF)
    if speaks_another_language(campaign):  # The dictionary would reject every honest answer.
        policy = replace(policy, disabled=policy.disabled | {"unknown_tags"})
    fit_texts(campaign)
    _validate(campaign, policy)
    with locked(campaign.collection_id):
        task = campaign.task = campaign.task and ensure_task(
            campaign.collection, campaign.questions
        )
        if campaign.pk is None:
            campaign.rule_set = create_rule_set(
                campaign.collection, policy, name=campaign.name, task=task
            )
        elif Campaign.objects.filter(pk=campaign.pk, state=_State.DRAFT).exists():
            campaign.rule_set = RuleSet.objects.get(pk=campaign.rule_set_id)
            campaign.rule_set.name, campaign.rule_set.settings = campaign.name, policy.to_dict()
            earlier, campaign.rule_set.task = campaign.rule_set.task, task
            campaign.rule_set.save()
            if earlier and earlier != task:
                carry_gold_answers(earlier, task)
        else:
            raise InputError("This campaign has been launched. Use Extend to change it.")
        campaign.save()
        revise_consent(campaign, fitting_consent(campaign, consent))


def speaks_another_language(campaign: Campaign) -> bool:
    """Whether its listeners type tags in a language that is none of the collection's."""
    known = campaign.collection.keyer.languages or ("en",)
    typed = any(question.typed for question in campaign.questions)
    return typed and campaign.language.partition("-")[0] not in known


def reword_campaign(
    campaign: Campaign, rewording: Mapping[str, str], *, language: str = "", by: User | None = None
) -> None:
    """Set the owner's own text for listeners' sentences, each under its English original.

    If that changes the consent page, listeners in a sitting are asked again.
    """
    for text, reworded in rewording.items():
        check_rewording(text, reworded)
    with locked(campaign.collection_id):
        campaign.refresh_from_db()
        if language and language != campaign.language and campaign.state != _State.DRAFT:
            raise InputError("A campaign's language cannot change once it is launched.")
        campaign.language = language or campaign.language
        shipped = Wording(campaign.language)
        campaign.rewording = {k: v for k, v in rewording.items() if v and v != shipped.say(k)}
        campaign.save(update_fields=["language", "rewording"])
        if campaign.state == _State.DRAFT:
            save_draft(campaign, policy=policy_of(campaign), consent=current_consent(campaign).text)
        else:
            revise_consent(campaign, current_consent(campaign).text)
        record_decision(campaign.collection, "reworded campaign", f"{campaign}.", by=by)


def copy_campaign(campaign: Campaign) -> Campaign:
    """A draft like `campaign`, for tracks with no answers yet, planned on the measured time."""
    settings = {
        field.name: getattr(campaign, field.name)
        for field in Campaign._meta.concrete_fields
        if field.name not in _NOT_COPIED
    }
    settings |= {"name": f"{campaign.name[:92]} (again)", "pick": Campaign.Pick.UNTAGGED}
    if campaign.longest_sitting:
        settings["answers_per_assignment"] = campaign.longest_sitting
    if pay := measured_pay(campaign):
        settings |= {"seconds_per_answer": max(1, round(pay.seconds)), "pilot_tracks": 0}
    draft = Campaign(**settings)
    draft.task = campaign.task
    save_draft(draft, policy=campaign.rule_set.policy, consent=current_consent(campaign).text)
    return draft


def delete_draft(campaign: Campaign) -> None:
    with _deciding(campaign, _State.DRAFT, verb="deleted"):
        campaign.delete()
        campaign.rule_set.delete()


def launch_campaign(campaign: Campaign, *, by: User | None = None) -> None:
    with _deciding(campaign, _State.DRAFT, verb="launched"):
        quote = quote_campaign(campaign)
        check_plan(campaign, quote)
        campaign.longest_sitting = campaign.answers_per_assignment
        campaign.answers_per_assignment = quote.sitting
        slots.add_tracks(campaign, choose_clips(campaign, campaign.track_count))
        campaign.watched_from = timezone.now()
        budget = show(campaign.budget, campaign.currency)
        _move(campaign, _State.RUNNING, "launched campaign", by, f"Budget {budget}.")
        if campaign.adaptive:
            slots.rank_by_priority(campaign)
        release_work(campaign)


def check_plan(campaign: Campaign, quote: Quote) -> None:
    """Raise `InputError` if this draft cannot be launched. No network."""
    if campaign.checks and not campaign.asks_per_clip:
        raise InputError("Its tags were chosen for each clip, so it needs a check with no options.")
    if not quote.tracks and campaign.asks_per_clip:
        raise InputError(
            "No clip that fits has tags to check yet. Give the check a list of options."
        )
    if not quote.tracks:
        raise InputError("No clip with audio fits this campaign. Add audio, or widen the choice.")
    planned = copy(campaign)
    planned.answers_per_assignment = quote.sitting
    marketplace_of(planned).validate()
    answers = affordable_answers(planned)
    enough = answers is None or answers >= quote.first_track * campaign.listeners_per_clip
    if not (enough or quote.affordable_tracks):
        total = show(quote.total, campaign.currency)
        raise InputError(
            f"The budget does not cover even one whole track. The whole plan costs up to {total}."
        )


def pause_campaign(campaign: Campaign, *, reason: str = "", by: User | None = None) -> None:
    """Stop recruiting. Work that was begun can be finished, and is paid."""
    with _deciding(campaign, _State.RUNNING, verb="paused"):
        campaign.pause_reason = reason
        _move(campaign, _State.PAUSED, "paused campaign", by, reason)


def resume_campaign(campaign: Campaign, *, by: User | None = None) -> None:
    with _deciding(campaign, _State.PAUSED, verb="resumed"):
        if campaign.pilot_tracks and not has_work_out(campaign):
            campaign.pilot_tracks = 0
        campaign.pause_reason, campaign.watched_from = "", timezone.now()
        _move(campaign, _State.RUNNING, "resumed campaign", by)
        release_work(campaign)


def extend_campaign(
    campaign: Campaign,
    *,
    budget: int | None = None,
    more_tracks: int = 0,
    more_listeners: int = 0,
    by: User | None = None,
) -> None:
    """Set the budget in cents, add tracks, or ask more listeners for each clip.

    A closed campaign's budget can still be raised, for an appeal or a top-up.
    """
    more = more_tracks or more_listeners
    ended = () if more else (_State.CLOSING, _State.CLOSED)
    with _deciding(campaign, _State.RUNNING, _State.PAUSED, *ended, verb="extended"):
        changes = []
        if budget is not None and budget != campaign.budget:
            if budget < campaign.committed:
                committed = show(campaign.committed, campaign.currency)
                raise InputError(f"The budget cannot fall below the {committed} already committed.")
            campaign.budget = budget
            changes.append(f"Budget {show(budget, campaign.currency)}.")
        if more_listeners > 0:
            slots.add_listeners(campaign, more_listeners)
            campaign.listeners_per_clip += more_listeners
            changes.append(f"{campaign.listeners_per_clip} listeners per clip.")
        if more_tracks > 0:
            if not (tracks := choose_clips(campaign, more_tracks)):
                raise InputError("Every track that fits is in this campaign already.")
            slots.add_tracks(campaign, tracks)
            _lengthen_sittings(campaign)
            changes.append(f"{len(tracks)} more tracks.")
        if changes:
            _move(campaign, campaign.state, "extended campaign", by, " ".join(changes))
        if campaign.live:
            release_work(campaign)


def close_campaign(campaign: Campaign, *, by: User | None = None) -> None:
    """Stop for good. A worker settles what is open, and then marks the campaign closed."""
    with _deciding(campaign, _State.RUNNING, _State.PAUSED, verb="closed"):
        campaign.pause_reason = ""
        _move(campaign, _State.CLOSING, "closed campaign", by)


def reprioritise_campaign(campaign: Campaign) -> None:
    """Order an adaptive campaign's remaining work by the clips' present priorities."""
    with locked(campaign.collection_id):
        slots.rank_by_priority(campaign)


def reopen_clip(campaign: Campaign, clip_id: int, *, by: User | None = None) -> None:
    with _deciding(campaign, _State.RUNNING, _State.PAUSED, verb="given more work"):
        slots.reopen_clip(campaign, clip_id)
        _move(campaign, campaign.state, "offered clip again", by, f"Clip {clip_id}.")


def release_work(campaign: Campaign) -> None:
    with locked(campaign.collection_id):
        campaign.refresh_from_db()
        if campaign.slots.filter(state=Slot.State.WAITING).exists():
            slots.release_tracks(campaign, affordable=affordable_answers(campaign))


def has_work_out(campaign: Campaign) -> bool:
    return campaign.slots.filter(state__in=[Slot.State.OPEN, Slot.State.LEASED]).exists()


def _lengthen_sittings(campaign: Campaign) -> None:
    """Make room for new clips, unless a sitting's length is what fixes its pay."""
    if campaign.longest_sitting and marketplace_of(campaign).pays_by_answer:
        clips = campaign.slots.values_list("clip", flat=True).distinct()[: campaign.longest_sitting]
        most_gold = campaign.rule_set.policy.min_gold_answers
        longest = longest_sitting(clips, gold_clips(campaign), most_gold)
        campaign.answers_per_assignment = min(campaign.longest_sitting, longest)


def _validate(campaign: Campaign, policy: Policy) -> None:
    marketplace = marketplace_of(campaign)
    for name in (
        "listeners_per_clip",
        "answers_per_assignment",
        "seconds_per_answer",
        "wave_tracks",
    ):
        if getattr(campaign, name) < 1:
            raise InputError(f"{name} must be at least 1.")
    if campaign.currency not in marketplace.currencies:
        raise InputError(f"{marketplace.label} pays in {' or '.join(marketplace.currencies)}.")
    options = (each for q in campaign.questions for each in getattr(q, "options", ()))
    examples = {option.example for option in options if option.example}
    found = (
        campaign.collection.clips.playable().filter(key__in=examples).values_list("key", flat=True)
    )
    if missing := examples.difference(found):
        raise InputError(f"The example “{min(missing)}” is not the ID of a clip with audio.")
    if not campaign.questions:
        raise InputError("Give at least one category, or a list to tick.")
    if policy.min_tags > campaign.max_tags:
        raise InputError("The fewest tags cannot be more than the most.")
    if 0 < len(campaign.fixed_tags) < policy.min_tags:
        raise InputError(
            f"The list has fewer than the {policy.min_tags} tags that an answer needs."
        )
    marketplace.validate()


@contextmanager
def _deciding(campaign: Campaign, *states: str, verb: str) -> Iterator[None]:
    with locked(campaign.collection_id):
        campaign.refresh_from_db()
        if campaign.state not in states:
            now = "a draft" if campaign.state == _State.DRAFT else campaign.state
            raise InputError(f"“{campaign}” is {now}, so it cannot be {verb}.")
        yield


def _move(campaign: Campaign, state: str, action: str, by: User | None, text: str = "") -> None:
    campaign.state = state
    campaign.save(update_fields=_STEERED)
    record_decision(campaign.collection, action, f"{campaign}. {text}".strip(), by=by)
    request_sync(campaign)
