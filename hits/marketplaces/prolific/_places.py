"""How many places a study needs, and the money that its places hold.

On Prolific a place that is returned, timed out or rejected is offered again without our asking.
So the campaign reserves the price of every place that has no submitted work, until the study ends.
"""

from annotation.locking import locked
from hits.ledger import book, refresh_totals
from hits.marketplace import marketplace_of
from hits.marketplaces.prolific._connection import remember
from hits.models import Assignment, Campaign

_State = Assignment.State


def free_places(campaign: Campaign) -> int:
    return max(0, _unsubmitted_places(campaign) - _working(campaign))


def buy_places(campaign: Campaign, count: int) -> int:
    """Store the intent to add up to `count` places. Returns how many the budget covered."""
    with locked(campaign.collection_id):
        refresh_totals(campaign)
        count = max(0, min(count, campaign.uncommitted // marketplace_of(campaign).price[0]))
        if count:
            set_places(campaign, campaign.remote.get("places", 0) + count)
        return count


def set_places(campaign: Campaign, places: int, *, ended: bool = False) -> None:
    with locked(campaign.collection_id):
        remember(campaign, places=places, ended=ended)
        reserve_places(campaign)


def reserve_places(campaign: Campaign) -> None:
    """Make the reserve that of the places. Call it under the lock that changed an assignment."""
    campaign.refresh_from_db(fields=["remote", "reserved"])
    # Work that is approved late can take the last place from under someone who is still at work.
    places = max(_unsubmitted_places(campaign), _working(campaign))
    if campaign.remote.get("ended"):
        places = 0
    change = places * marketplace_of(campaign).price[0] - campaign.reserved
    book(campaign, "Places offered" if change > 0 else "Places freed", reserved=change, fact=True)


def _working(campaign: Campaign) -> int:
    return campaign.assignments.filter(state=_State.WORKING).count()


def _unsubmitted_places(campaign: Campaign) -> int:
    taken = campaign.assignments.filter(state__in=[_State.SUBMITTED, _State.APPROVED]).count()
    return max(0, campaign.remote.get("places", 0) - taken)
