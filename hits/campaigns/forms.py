"""The forms that plan and extend a campaign."""

import re
from collections.abc import Container
from dataclasses import replace
from decimal import Decimal
from typing import Any

from django import forms
from django.conf import settings

from annotation.rules import LISTENER_RULES, Policy
from annotation.screening.forms import DictionaryField
from annotation.text import split_tags
from hits.campaigns.actions import save_draft
from hits.campaigns.builder import Builder
from hits.campaigns.planning import Quote, policy_of, quote_campaign, suggest_budget
from hits.campaigns.presets import estimate_seconds, fitting_consent, set_questions
from hits.marketplace import marketplace_of
from hits.models import Campaign
from hits.money import to_cents, to_decimal
from hits.wording import LANGUAGES
from hits.work.consent import DEFAULT_CONSENT, current_consent
from jobs.errors import InputError


class MoneyField(forms.DecimalField):
    """Shows 0.04, and cleans to 4."""

    def __init__(self, *, least: str = "0", most: str = "10000000", **kwargs: Any) -> None:
        super().__init__(
            decimal_places=2, min_value=Decimal(least), max_value=Decimal(most), **kwargs
        )

    def prepare_value(self, value: Any) -> Any:
        return to_decimal(value) if isinstance(value, int) else value

    def clean(self, value: Any) -> int | None:
        amount = super().clean(value)
        return None if amount is None else to_cents(amount)


def _count(label: str, least: int, most: int, hint: str = "", *, required: bool = True) -> Any:
    return forms.IntegerField(
        label=label, min_value=least, max_value=most, help_text=hint, required=required
    )


def _text(label: str, rows: int, hint: str = "", *, required: bool = True) -> Any:
    widget = forms.Textarea({"rows": rows})
    return forms.CharField(
        label=label, widget=widget, help_text=hint, required=required, max_length=20_000
    )


def _tick(label: str, hint: str = "") -> Any:
    return forms.BooleanField(label=label, help_text=hint, required=False)


class CampaignForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="For you. Listeners do not see it.")
    rehearsal = _tick("Rehearse on the built-in sandbox", "With play money.")

    track_count = _count("Tracks", 1, 10**7, "Empty for all.", required=False)
    clips_per_track = _count("Clips per track", 1, 1000, "Empty for all.", required=False)
    listeners_per_clip = _count("Listeners per clip", 1, 100)
    pick = forms.ChoiceField(label="Which tracks", choices=Campaign.Pick.choices)
    matching = forms.CharField(
        label="Only tracks matching",
        required=False,
        help_text="Words in the title, artist, album or folder.",
    )

    reward = MoneyField(label="Pay per answer", most="100")
    budget = MoneyField(
        help_text="A hard limit, fees included. It follows the plan until you change it."
    )
    currency = forms.ChoiceField()
    fee_percent = forms.DecimalField(label="Fee (%)", min_value=0, max_value=200, decimal_places=2)
    seconds_per_answer = _count(
        "Seconds per answer", 1, 3600, "It follows the questions until you change it."
    )
    answers_per_assignment = _count(
        "Clips per sitting", 1, 2000, "The most that one listener gets."
    )
    pilot_tracks = _count("Pilot tracks", 0, 1000, "Pause after these, to check the time.")

    subject = forms.ChoiceField(
        label="The clips are", choices=Campaign.Subject.choices, required=False
    )
    language = forms.ChoiceField(
        label="Listeners' language",
        required=False,
        help_text="The translations are model-written. Your own text is shown as you write it.",
    )
    title = forms.CharField(max_length=128)
    instructions = _text("Instructions", 4)
    # The paper's task, for the API. The page has the builder in their place.
    categories = _text("Categories", 5, required=False)
    fixed_tags = _text("Or a list to tick", 3, required=False)
    min_tags = _count("Fewest tags", 1, 100)
    max_tags = _count("Most tags", 1, 1000)
    spectrogram = _tick("Show a spectrogram in the player")
    even_loudness = _tick("Play every clip about as loud")

    consent = _text("Consent", 6, "A list of what is recorded is shown below it.")
    ask_background = _tick("Ask about musical training and language")
    require_headphones = _tick("Require a volume and headphone check")

    policy = forms.ChoiceField(
        label="Spam policy",
        choices=[
            ("paper", "paper: the paper's seven rules"),
            ("fair", "fair: do answers fit clips?"),
        ],
    )
    only_flag = _tick("The four listener rules flag for review instead of rejecting")
    use_dictionary = _tick(
        "Check tags against a dictionary", "Untick it if the tags will be names or technical terms."
    )
    dictionary = DictionaryField(
        label="Your own dictionary", required=False, help_text="One tag per line. Optional."
    )
    pause_percent = _count("Pause at (% rejected)", 1, 100)
    max_reposts = _count("Reposts per clip", 0, 100)

    wave_tracks = _count("Tracks per wave", 1, 10_000)
    lease_minutes = _count("Minutes a clip is held", 1, 24 * 60)
    seed = _count("Seed", 0, 2**31 - 1)
    adaptive = _tick(
        "Adaptive: send answers where they teach the model most",
        "Listeners per clip is then the most that one gets. It biases a data set that you publish.",
    )
    target_quality = forms.FloatField(
        label="Adaptive: stop at an estimated quality of",
        required=False,
        min_value=0.01,
        max_value=0.99,
        help_text="From 0 to 1. Empty to run until the budget is spent.",
    )

    _RULES = ("policy", "only_flag", "use_dictionary", "dictionary", "min_tags")
    _GROUPS = {
        "The task": (
            *("subject", "language", "title", "instructions", "min_tags", "max_tags"),
            *("spectrogram", "even_loudness"),
        ),
        "Clips": ("track_count", "clips_per_track", "listeners_per_clip", "pick", "matching"),
        "Pay": (
            *("reward", "budget", "currency", "fee_percent", "seconds_per_answer"),
            *("answers_per_assignment", "pilot_tracks"),
        ),
        "Consent and checks": ("consent", "ask_background", "require_headphones"),
        "Spam rules": (*_RULES[:4], "pause_percent", "max_reposts"),
        "Order of work": ("wave_tracks", "lease_minutes", "seed", "adaptive", "target_quality"),
    }

    def __init__(self, campaign: Campaign, data: Any = None, files: Any = None) -> None:
        self.campaign = campaign
        marketplace = marketplace_of(campaign)
        self._policy = policy_of(campaign)
        self._built = Builder.sent(data)
        self.builder = self._built or Builder.of(campaign.questions)
        self.task_fault = ""
        initial = {name: getattr(campaign, name, None) for name in self.base_fields} | {
            "categories": "\n".join(
                ": ".join(filter(None, (each["name"], each["hint"])))
                for each in campaign.categories
            ),
            "fixed_tags": "\n".join(campaign.fixed_tags),
            "consent": current_consent(campaign).text
            if campaign.pk
            else fitting_consent(campaign, DEFAULT_CONSENT),
            "policy": self._policy.name,
            "min_tags": self._policy.min_tags,
            "only_flag": self._policy.flag_only.issuperset(LISTENER_RULES),
            "use_dictionary": "unknown_tags" not in self._policy.disabled,
        }
        super().__init__(data, files, initial=initial)
        self.options = marketplace.options_form(data, initial=campaign.options, prefix="option")
        self.fields["currency"].choices = [(c, c) for c in marketplace.currencies]  # type: ignore[attr-defined]
        added = {campaign.language: f"{campaign.language}, from your own file"}
        self.fields["language"].choices = (LANGUAGES | added | LANGUAGES).items()  # type: ignore[attr-defined]
        absent = set(marketplace.fixed) | ({"categories", "fixed_tags"} if self._built else set())
        only_sandbox = campaign.marketplace == "mturk" and not settings.MTURK_ENDPOINT
        if only_sandbox or not marketplace.has_sandbox:
            absent.add("rehearsal")
        if not marketplace.has_sittings:
            absent.add("consent")
        for name in absent:
            del self.fields[name]

    def groups(self) -> list[tuple[str, list[forms.BoundField], bool]]:
        """Each group's title, its fields, and whether any has an error."""
        groups = (
            (title, [self[name] for name in names if name in self.fields])
            for title, names in self._GROUPS.items()
        )
        return [
            (title, fields, any(f.errors for f in fields)) for title, fields in groups if fields
        ]

    def clean_categories(self) -> list[dict[str, str]]:
        lines = (line.partition(":") for line in self.cleaned_data["categories"].splitlines())
        boxes = [{"name": name.strip(), "hint": hint.strip()} for name, _, hint in lines]
        boxes = [box for box in boxes if box["name"]]
        if len({box["name"] for box in boxes}) < len(boxes):
            raise forms.ValidationError("Two categories have the same name.")
        return boxes

    def clean_fixed_tags(self) -> list[str]:
        text = self.cleaned_data["fixed_tags"]
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        return list(dict.fromkeys(lines if len(lines) > 1 else split_tags(text)))

    def fill(self, *, only: Container[str] | None = None) -> Campaign:
        """Put the valid fields, or `only` some of them, into the campaign, unsaved."""
        self.is_valid()
        campaign, given = self.campaign, dict(self.cleaned_data)
        for name in ("subject", "language"):
            given[name] = given.get(name) or getattr(campaign, name)
        if given["language"] != campaign.language:
            campaign.rewording = {}
        for name, value in given.items():
            if name not in (*self._RULES, "consent") and (only is None or name in only):
                setattr(campaign, name, value)
        try:
            if self._built:
                set_questions(campaign, self._built.questions())
        except InputError as error:
            self.task_fault = str(error)
        return self.campaign

    @property
    def faulty_question(self) -> int | None:
        """Its place, counted from 0."""
        return (
            int(found[1]) - 1 if (found := re.match(r"Question (\d+)", self.task_fault)) else None
        )

    def quote(self) -> Quote:
        """Of the plan as typed. A budget or a time that is still the suggested one follows it."""
        campaign, policy = self.fill(), self._policy
        if self.cleaned_data.get("policy", policy.name) != policy.name:
            policy = Policy.named(self.cleaned_data["policy"])
        if self.data.get("estimated") == self.data.get("seconds_per_answer", "") and campaign.task:
            campaign.seconds_per_answer = estimate_seconds(campaign)
        campaign.budget_follows = self.data.get("suggested") == self.data.get("budget", "")
        if campaign.budget_follows:
            return suggest_budget(campaign, policy=policy)
        return quote_campaign(campaign, policy=policy)

    def save(self) -> bool:
        """Save the draft, or note why not."""
        if not all([self.is_valid(), self.options.is_valid()]):
            return False
        self.quote()
        if self.task_fault:
            self.add_error(None, self.task_fault)
            return False
        self.campaign.options = self.options.cleaned_data
        try:
            consent = self.cleaned_data.get("consent", "")
            save_draft(self.campaign, policy=self._chosen_policy(), consent=consent)
        except InputError as error:
            self.add_error(None, str(error))
        return not self.errors

    def _chosen_policy(self) -> Policy:
        given, policy = self.cleaned_data, self._policy
        dictionary = frozenset(given["dictionary"]) if given["dictionary"] else policy.dictionary
        typing = any(question.typed for question in self.campaign.questions)
        name = given["policy"] if typing or not self.campaign.task else "fair"
        if name != policy.name or self.initial["fixed_tags"]:
            policy = Policy.named(name)
        flag_only = policy.flag_only - set(LISTENER_RULES)
        disabled = policy.disabled - {"unknown_tags"}
        return replace(
            policy,
            min_tags=given["min_tags"] if typing or not self.campaign.task else 1,
            dictionary=dictionary,
            flag_only=flag_only | set(LISTENER_RULES) if given["only_flag"] else flag_only,
            disabled=disabled if given["use_dictionary"] else disabled | {"unknown_tags"},
        )


class ExtendForm(forms.Form):
    more_tracks = _count("More tracks", 0, 10**7, required=False)
    more_listeners = _count("More listeners per clip", 0, 100, required=False)
    budget = MoneyField(help_text="The new hard limit, fees included.")
