"""Listeners, who they are elsewhere, and how they stand under the spam rules."""

import json
from functools import cached_property, lru_cache

from django.db import models

from annotation.models.accounts import Collection
from annotation.models.imports import BatchedQuerySet, ImportBatch
from annotation.models.tasks import Task
from annotation.rules import Policy
from jobs.portable import OrderedJSONField


class ListenerQuerySet(BatchedQuerySet["Listener"]):
    def counted(self) -> "ListenerQuerySet":
        """Less those who answered only in rehearsals that are set aside."""
        aside = Standing.objects.filter(rule_set__set_aside=True).values("listener")
        elsewhere = Standing.objects.filter(listener__in=aside, rule_set__set_aside=False)
        return self.published().exclude(
            pk__in=aside.exclude(listener__in=elsewhere.values("listener"))
        )


class Listener(models.Model):
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="listeners")
    trusted = models.BooleanField(default=False, help_text="The listener rules do not apply.")
    excluded = models.BooleanField(
        default=False, db_default=False, help_text="A person rejected all of their answers."
    )
    withdrawn = models.BooleanField(default=False)
    # As text: it is rewritten for each answer, and `jsonb` would sort its thousands of keys.
    tally = OrderedJSONField(
        null=True, help_text="Counters for the listener rules; null until next counted afresh."
    )
    batch = models.ForeignKey(ImportBatch, models.SET_NULL, null=True, related_name="listeners")

    objects = ListenerQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Listener {self.pk}"


class Identity(models.Model):
    """A listener's ID on a marketplace or in an imported file, kept apart from their answers."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="identities")
    listener = models.OneToOneField(Listener, models.CASCADE, related_name="identity")
    source = models.CharField(max_length=40)
    external_id = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["collection", "source", "external_id"], name="one_identity"
            )
        ]


class RuleSet(models.Model):
    """The spam policy by which some answers are judged. Each campaign has its own."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="rule_sets")
    name = models.TextField()
    settings = models.JSONField(help_text="A `Policy`, as its `to_dict` gives it.")
    task = models.ForeignKey(Task, models.RESTRICT, null=True, related_name="rule_sets")
    for_imports = models.BooleanField(default=False, help_text="It is no campaign's.")
    assessed_version = models.PositiveBigIntegerField(
        null=True, help_text="The data version at which listeners were last compared."
    )
    next_assessment = models.DateTimeField(null=True, help_text="Not before this.")
    doubted = models.BooleanField(
        default=False, db_default=False, help_text="Its dictionary misses what listeners agree on."
    )

    rehearsal = models.BooleanField(
        default=False, db_default=False, help_text="Its answers were given in a sandbox."
    )
    set_aside = models.BooleanField(
        default=False, db_default=False, help_text="Its answers are kept, but count nowhere."
    )
    discarded = models.BooleanField(
        default=False, db_default=False, help_text="It is set aside, and about to be erased."
    )

    def __str__(self) -> str:
        return self.name

    @cached_property
    def policy(self) -> Policy:
        return _read_policy(json.dumps(self.settings))


class Standing(models.Model):
    """What one rule set's listener rules find in all of a listener's answers."""

    listener = models.ForeignKey(Listener, models.CASCADE, related_name="standings")
    rule_set = models.ForeignKey(RuleSet, models.CASCADE, related_name="standings")
    findings = models.JSONField(default=list)
    rejected = models.BooleanField(default=False)
    flagged = models.BooleanField(default=False)
    tally = OrderedJSONField(
        null=True, help_text="Its own counters, if it has a task. The paper's are the listener's."
    )
    stale_after = models.PositiveBigIntegerField(
        null=True, help_text="It turned, and the verdicts beyond this answer's ID have yet to."
    )

    # What the fair policy measured; see `annotation.rules.crowd.Assessment`.
    fit = models.FloatField(null=True)
    compared = models.PositiveIntegerField(default=0)
    judged = models.BooleanField(default=False)
    reliability = models.FloatField(default=1)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["listener", "rule_set"], name="one_standing")
        ]
        indexes = [
            models.Index(
                fields=["rule_set"],
                condition=models.Q(stale_after__isnull=False),
                name="stale_standings",
            )
        ]


@lru_cache(maxsize=32)
def _read_policy(settings: str) -> Policy:
    """Every answer needs its policy twice, and one may hold a dictionary of thousands of words."""
    return Policy.from_dict(json.loads(settings))
