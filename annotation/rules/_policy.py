"""A spam policy: which rules apply, their thresholds and their word lists."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, fields, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, Self

from annotation.rules._finding import Finding
from annotation.rules.table import FLAG_RULES, LISTENER_RULES, PAPER_RULES, RULES
from annotation.text import NO_LANGUAGE, Keyer
from jobs.errors import InputError

POLICY_NAMES = ("paper", "fair")

_FORMAT = 1
_SETS = ("dictionary", "stop_words", "disabled", "flag_only")
# A short answer is not spam unless a task asked for more, and then its campaign sets `min_tags`.
_FAIR_DEFAULTS = {"min_tags": 1, "max_tag_length": 80, "flag_only": frozenset(LISTENER_RULES)}


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The defaults are the paper's. `Policy.named` starts from either policy's own.

    `dictionary` and `stop_words` hold tags as they are written, so that a stored policy outlives a
    change of canonical form; None means the built-in list. A rule in `disabled` never fires, and
    one in `flag_only` asks for a person's review instead of rejecting. `keyer` reads tags in a
    collection's languages. It is the collection's, and so is not stored with the policy.
    """

    name: str = "paper"
    min_tags: int = 5
    max_tag_length: int = 25
    min_known_share: float = 0.5
    min_answers: int = 10
    min_tags_per_answer: float = 1.0
    repeated_tag_count: int = 4
    repeated_tag_share: float = 0.5
    max_stop_share: float = 0.15
    rejected_share: float = 0.5
    min_fit: float = 2.25
    min_gold_answers: int = 3
    min_gold_share: float = 0.5
    min_played_share: float = 0.5
    max_typing_speed: float = 20.0
    min_copied_answers: int = 5
    min_response_seconds: float = 0.5
    max_same_share: float = 0.9
    max_repeated_share: float = 0.25
    dictionary: frozenset[str] | None = None
    stop_words: frozenset[str] | None = None
    disabled: frozenset[str] = frozenset()
    flag_only: frozenset[str] = frozenset()
    keyer: Keyer = NO_LANGUAGE

    def __post_init__(self) -> None:
        if self.name not in POLICY_NAMES:
            raise InputError(f"There is no policy “{self.name}”: choose paper or fair.")
        for name in _SETS:
            if getattr(self, name) is not None:
                object.__setattr__(self, name, frozenset(getattr(self, name)))
        if unknown := sorted((self.disabled | self.flag_only) - set(RULES)):
            raise InputError(f"There is no rule “{unknown[0]}”. The rules: {', '.join(RULES)}.")
        for setting in fields(self):
            if setting.type in (int, float):
                _check_number(setting.name, getattr(self, setting.name), whole=setting.type is int)

    @classmethod
    def named(cls, name: str, **settings: Any) -> Self:
        """The policy `name` with its own defaults, and any `settings` in place of them."""
        defaults: dict[str, Any] = _FAIR_DEFAULTS if name == "fair" else {}
        return cls(name=name, **(defaults | settings))

    def keyed_by(self, keyer: Keyer) -> Self:
        if keyer not in self._keyed:
            self._keyed[keyer] = replace(self, keyer=keyer)
        return self._keyed[keyer]

    @cached_property
    def _keyed(self) -> dict[Keyer, Self]:
        return {self.keyer: self}

    @cached_property
    def known_keys(self) -> frozenset[str]:
        """The dictionary in canonical form."""
        own = self.dictionary
        return self.keyer.dictionary if own is None else _keys(own, self.keyer)

    @cached_property
    def stop_keys(self) -> frozenset[str]:
        """The stop words in canonical form."""
        own = self.stop_words
        return self.keyer.stop_words if own is None else _keys(own, self.keyer)

    def rejects(self, findings: Iterable[Finding]) -> bool:
        """Whether any of `findings` rejects, rather than asks for review."""
        return any(not self.only_flags(finding.rule) for finding in findings)

    def only_flags(self, rule: str) -> bool:
        return rule in self.flag_only or rule in FLAG_RULES

    def applies(self, rule: str) -> bool:
        """Whether `rule` is part of this policy and switched on."""
        own = self.name == "fair" or rule in PAPER_RULES
        return own and rule not in self.disabled

    def to_dict(self) -> dict[str, Any]:
        """JSON that `from_dict` reads back."""
        stored: dict[str, Any] = {"version": _FORMAT}
        for setting in _stored_fields():
            value = getattr(self, setting.name)
            stored[setting.name] = sorted(value) if isinstance(value, frozenset) else value
        return stored

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """A stored policy. A setting that is left out takes the named policy's default."""
        settings = dict(stored)
        if (version := settings.pop("version", _FORMAT)) != _FORMAT:
            raise InputError(f"This policy has format {version}; upgrade Earmark to read it.")
        if unknown := sorted(settings.keys() - {setting.name for setting in _stored_fields()}):
            raise InputError(f"A policy has no setting “{unknown[0]}”.")
        return cls.named(settings.pop("name", "paper"), **settings)


def _stored_fields() -> list[Field[Any]]:
    return [setting for setting in fields(Policy) if setting.name != "keyer"]


@lru_cache(maxsize=64)
def exact(threshold: float) -> Fraction:
    """The decimal that was meant: 0.15 is 3/20, and not the binary float just below it."""
    return Fraction(str(threshold))


@lru_cache(maxsize=16)
def _keys(tags: frozenset[str], keyer: Keyer) -> frozenset[str]:
    return keyer.canonical_set(tags)


def _check_number(name: str, value: object, *, whole: bool) -> None:
    lowest = 1 if whole else 0
    highest = 1 if name.endswith("_share") else math.inf
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or (whole and not isinstance(value, int))
        or not (math.isfinite(value) and lowest <= value <= highest)
    ):
        kind = "a whole number" if whole else "a number"
        limits = "from 0 to 1" if highest == 1 else f"of {lowest} or more"
        raise InputError(f"The setting {name} must be {kind} {limits}, not {value!r}.")
