"""Requesters, their collections, and the trail of what they decided."""

from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.urls import reverse

from annotation.locking import at_commit, guarded, is_parallel
from annotation.statements import add, prepared_update
from annotation.text import Keyer, name_languages, stored_keyer
from jobs.errors import InputError


class User(AbstractUser):
    """A requester. Listeners have no accounts."""


class Role(models.IntegerChoices):
    """Each role may do all that the ones below it may."""

    VIEWER = 1
    REVIEWER = 2
    OWNER = 3


class Collection(models.Model):
    name = models.CharField(max_length=200, unique=True)
    slug = models.SlugField(max_length=220, unique=True, allow_unicode=True)
    simulated = models.BooleanField(default=False, help_text="Holds simulated answers.")
    rehearsed = models.BooleanField(
        default=False, db_default=False, help_text="Answers from a rehearsal count in it."
    )
    archived = models.BooleanField(default=False, db_default=False, help_text="Closed to changes.")
    data_version = models.PositiveBigIntegerField(
        default=0, help_text="Rises whenever the clips, the accepted answers or the tags change."
    )
    languages = models.CharField(
        max_length=40, blank=True, db_default="", default="", help_text="Of its tags: es,ca,en."
    )
    key_version = models.PositiveSmallIntegerField(
        default=1, db_default=1, help_text="How its tags' keys are made. 1 knows no languages."
    )
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("collection", args=[self.slug])

    @property
    def keyer(self) -> Keyer:
        """Splits and keys its tags. To store a key, read the collection under its lock."""
        return stored_keyer(self.key_version, self.languages)

    @keyer.setter
    def keyer(self, keyer: Keyer) -> None:
        self.key_version, self.languages = keyer.version, ",".join(keyer.languages)

    @property
    def language_names(self) -> str:
        return name_languages(self.keyer.languages) if self.languages else ""

    @property
    def doubted_rule_sets(self) -> "models.QuerySet[Any]":
        return self.rule_sets.filter(doubted=True, set_aside=False).order_by("pk")

    def current_keyer(self) -> Keyer:
        """`keyer`, read afresh: an owner may have chosen other languages."""
        self.refresh_from_db(fields=["key_version", "languages"])
        return self.keyer

    def require_open(self) -> None:
        if self.archived:
            raise InputError(f"“{self}” is archived. An owner can restore it under Settings.")

    def touch(self) -> None:
        """Raise the data version, so that results computed earlier show as out of date."""
        with guarded(self.pk):
            if is_parallel():
                at_commit(_raise_version, self.pk)
            else:
                add(self, data_version=1)


@prepared_update
def _raise_version(pk: int) -> tuple[models.QuerySet[Collection], dict[str, Any]]:
    return Collection.objects.filter(pk=pk), {"data_version": models.F("data_version") + 1}


class Membership(models.Model):
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["collection", "user"], name="one_role")]


class AuditEntry(models.Model):
    """Who decided what, and when. Written in the transaction that holds the decision."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="audit")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    action = models.CharField(max_length=40)
    text = models.TextField(blank=True)
    listener = models.ForeignKey(
        "Listener",
        models.SET_NULL,
        null=True,
        related_name="audit",
        help_text="Whom it concerns. Their withdrawal erases the text.",
    )
    created = models.DateTimeField(auto_now_add=True)
