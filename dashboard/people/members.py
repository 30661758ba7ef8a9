"""Inviting colleagues to a collection, changing their roles and removing them."""

from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import Collection, Membership, Role, User
from dashboard.models import Invitation
from dashboard.people._secrets import digest_of, new_secret
from jobs.errors import InputError

__all__ = [
    "accept_invitation",
    "cancel_invitation",
    "change_role",
    "find_invitation",
    "invite_colleague",
    "remove_member",
]

INVITATION_LIFE = timedelta(days=7)


def invite_colleague(collection: Collection, name: str, role: Role, *, by: User) -> str:
    """The path of a link that works once. It cannot be shown again."""
    secret = new_secret()
    with locked(collection.pk):
        collection.invitations.create(
            name=name,
            role=role,
            digest=digest_of(secret),
            inviter=by,
            expires=timezone.now() + INVITATION_LIFE,
        )
        record_decision(collection, "invited colleague", f"{name}, as {_word(role)}.", by=by)
    return reverse("invitation", args=[secret])


def find_invitation(secret: str) -> Invitation | None:
    open_ones = Invitation.objects.filter(expires__gt=timezone.now())
    return open_ones.filter(digest=digest_of(secret)).first()


def accept_invitation(invitation: Invitation, user: User) -> None:
    """Use up the invitation. It never lowers a role, so an owner may open one to check it."""
    collection, role = invitation.collection, Role(invitation.role)
    with locked(collection.pk):
        if collection.memberships.filter(user=user, role__gte=role).exists():
            raise InputError(
                f"You are in “{collection}” already, so the link is still good for someone else."
            )
        if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
            raise InputError("This invitation has just been used or cancelled.")
        collection.memberships.update_or_create(user=user, defaults={"role": role})
        text = f"As {_word(role)}, by the invitation for {invitation.name}."
        record_decision(collection, "joined collection", text, by=user)


def cancel_invitation(invitation: Invitation, *, by: User) -> None:
    with locked(invitation.collection_id):
        if Invitation.objects.filter(pk=invitation.pk).delete()[0]:
            text = f"For {invitation.name}."
            record_decision(invitation.collection, "cancelled invitation", text, by=by)


def change_role(membership: Membership, role: Role, *, by: User) -> None:
    collection = membership.collection
    with locked(collection.pk):
        if role < Role.OWNER:
            _end_ownership(membership, by=by)
        if collection.memberships.filter(pk=membership.pk).exclude(role=role).update(role=role):
            text = f"{membership.user} is now {_word(role)}."
            record_decision(collection, "changed role", text, by=by)


def remove_member(membership: Membership, *, by: User) -> None:
    collection = membership.collection
    with locked(collection.pk):
        _end_ownership(membership, by=by)
        if collection.memberships.filter(pk=membership.pk).delete()[0]:
            record_decision(collection, "removed member", f"{membership.user}.", by=by)


def _end_ownership(membership: Membership, *, by: User) -> None:
    """Call it under the lock, or two owners could each remove the other."""
    collection, user = membership.collection, membership.user
    owners = collection.memberships.filter(role=Role.OWNER).values_list("user", flat=True)
    if set(owners) == {user.pk}:
        if by == user or not by.is_superuser:
            raise InputError(f"{user} is the only owner. Make someone else an owner first.")
        collection.memberships.update_or_create(user=by, defaults={"role": Role.OWNER})
    # With a link of their own making, a former owner could let themselves back in.
    collection.invitations.filter(inviter=user).delete()


def _word(role: Role) -> str:
    return role.label.lower()
