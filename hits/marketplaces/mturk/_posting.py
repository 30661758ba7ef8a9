"""Putting open slots on offer as HITs, and taking them off."""

import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from django.db.models import F
from django.urls import reverse

from annotation.locking import locked
from hits.addresses import addresses
from hits.ledger import book
from hits.marketplace import RefusedError
from hits.marketplaces.mturk._client import Client
from hits.marketplaces.mturk._qualifications import requirements
from hits.marketplaces.mturk._xml import external_question, plain
from hits.models import Campaign, Hit, Slot
from hits.money import to_decimal
from hits.work.checking import tags_to_check
from hits.work.slots import balance_clip

# From ten assignments the fee doubles, and a HIT made with fewer can never reach ten.
_MAX_PLACES = 9
_LIFETIME = timedelta(days=7)
_AUTO_APPROVAL = timedelta(days=7)
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def annotation_of(hit: Hit) -> str:
    return f"earmark {hit.campaign.token[:12]} {hit.key}"


def plan_hits(campaign: Campaign, cost: int) -> None:
    """Store the intent to post or extend HITs, with `cost` cents reserved for each place."""
    with locked(campaign.collection_id):
        campaign.refresh_from_db()
        if campaign.state != Campaign.State.RUNNING:
            return
        for clip_id, slot_ids in _next_clips(campaign).items():
            hit = campaign.hits.filter(clip=clip_id, deleted=False).order_by("pk").last()
            if hit and hit.places != hit.wanted:
                continue  # Its token names one request, so that one must be settled first.
            if hit and hit.wanted >= _MAX_PLACES:
                if hit.collected < hit.wanted:
                    continue  # Until it is full, we do not know whom to shut out of the next.
                hit = None
            if hit is None:
                hit = Hit(campaign=campaign, clip_id=clip_id, wanted=0)
                hit.asked = tags_to_check(campaign, hit.clip, None) if campaign.task else None
            places = min(len(slot_ids), _MAX_PLACES - hit.wanted, campaign.uncommitted // cost)
            if places <= 0:
                return
            hit.wanted += places
            hit.save()
            Slot.objects.filter(pk__in=slot_ids[:places]).update(state=Slot.State.LEASED, hit=hit)
            book(campaign, "Places posted", reserved=places * cost)


def post_hits(client: Client, campaign: Campaign) -> None:
    """Carry out the stored intents, and keep HITs with places left from expiring."""
    hits = campaign.hits.filter(deleted=False)
    for hit in hits.filter(places__lt=F("wanted")).order_by("pk"):
        if hit.remote_id:
            _extend(client, hit)
        else:
            _create(client, hit)
        hit.places = hit.wanted
        hit.save(update_fields=["remote_id", "places", "expires"])
    for hit in hits.filter(collected__lt=F("wanted"), expires__lt=client.now() + _LIFETIME / 2):
        _set_expiry(client, hit, client.now() + _LIFETIME)


def expire_hits(client: Client, campaign: Campaign) -> None:
    posted = campaign.hits.filter(deleted=False).exclude(remote_id="")
    for hit in posted.filter(expires__gt=client.now(), collected__lt=F("wanted")):
        _set_expiry(client, hit, _LONG_AGO)


def retire_hit(hit: Hit, cost: int) -> None:
    """The HIT is gone, or was never posted: free the slots and the money of its unused places."""
    campaign = hit.campaign
    with locked(campaign.collection_id):
        hit.refresh_from_db()
        if Hit.objects.filter(pk=hit.pk, deleted=False).update(deleted=True):
            hit.slots.filter(state=Slot.State.LEASED).update(state=Slot.State.OPEN, hit=None)
            book(campaign, "Places freed", reserved=-max(0, hit.wanted - hit.collected) * cost)
            balance_clip(campaign, hit.clip_id)


def _next_clips(campaign: Campaign) -> dict[int, list[int]]:
    """Open slots by clip: a wave's worth on offer, and one clip a track while others are left."""
    leased = campaign.slots.filter(state=Slot.State.LEASED)
    on_offer = dict(leased.values_list("clip", "group"))
    slots_of, group_of = defaultdict(list), {}
    open_slots = campaign.slots.filter(state=Slot.State.OPEN).order_by("rank", "key")
    for pk, clip_id, group in open_slots.values_list("pk", "clip", "group"):
        slots_of[clip_id].append(pk)
        group_of[clip_id] = group
    busy = set(on_offer.values())
    apart: list[int] = []
    together: list[int] = []
    for clip_id, group in group_of.items():
        if clip_id not in on_offer:
            (together if group in busy else apart).append(clip_id)
            busy.add(group)
    room = max(0, campaign.wave_tracks - len(on_offer))
    fresh = (apart + together)[:room]
    if campaign.adaptive:  # Each answer decides whether its clip needs another.
        return {clip_id: slots_of[clip_id][:1] for clip_id in fresh}
    chosen = [*(clip_id for clip_id in slots_of if clip_id in on_offer), *fresh]
    return {clip_id: slots_of[clip_id] for clip_id in chosen}


def _create(client: Client, hit: Hit) -> None:
    campaign = hit.campaign
    repost = campaign.turns.filter(clip=hit.clip_id).exists()
    try:
        made = client.call(
            "create_hit_with_hit_type",
            HITTypeId=_hit_type(client, campaign, hit if repost else None),
            MaxAssignments=hit.wanted,
            LifetimeInSeconds=int(_LIFETIME.total_seconds()),
            Question=external_question(addresses().site + reverse("hit", args=[hit.key])),
            RequesterAnnotation=annotation_of(hit),
            UniqueRequestToken=hit.key,
        )["HIT"]
    except RefusedError as error:
        # The reply to an earlier attempt was lost. Once the token lapses, `collect` finds the HIT
        # by its annotation before we get here.
        named = re.search(r'ID "?(\w+)"?', str(error))
        if error.code != "hitalreadyexists" or not named:
            raise
        made = client.call("get_hit", HITId=named[1])["HIT"]
    hit.remote_id, hit.expires = made["HITId"], made["Expiration"]


def _extend(client: Client, hit: Hit) -> None:
    try:
        client.call(
            "create_additional_assignments_for_hit",
            HITId=hit.remote_id,
            NumberOfAdditionalAssignments=hit.wanted - hit.places,
            UniqueRequestToken=f"{hit.key}-{hit.wanted}",
        )
    except RefusedError:
        if client.call("get_hit", HITId=hit.remote_id)["HIT"]["MaxAssignments"] < hit.wanted:
            raise


def _set_expiry(client: Client, hit: Hit, expires: datetime) -> None:
    client.call("update_expiration_for_hit", HITId=hit.remote_id, ExpireAt=expires)
    Hit.objects.filter(pk=hit.pk).update(expires=expires)


def _hit_type(client: Client, campaign: Campaign, repost: Hit | None) -> str:
    if repost is None and "hit_type" in campaign.remote:
        return campaign.remote["hit_type"]
    hit_type = client.call(  # The same properties give the same type, so a repeat is harmless.
        "create_hit_type",
        Title=plain(campaign.wording.say(campaign.title))[:128],
        Description=plain(campaign.wording.paragraphs(campaign.instructions))[:2000],
        Keywords=f"audio, {campaign.subject}, listen, describe, tags",
        Reward=str(to_decimal(campaign.reward)),
        AssignmentDurationInSeconds=int(campaign.lease.total_seconds()),
        AutoApprovalDelayInSeconds=int(_AUTO_APPROVAL.total_seconds()),
        QualificationRequirements=requirements(client, campaign, repost),
    )["HITTypeId"]
    if repost is None:
        campaign.remote["hit_type"] = hit_type
        campaign.save(update_fields=["remote"])
    return hit_type
