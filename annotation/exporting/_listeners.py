"""What listeners are called in files that leave Earmark."""

from collections import Counter

from django.utils.crypto import salted_hmac

from annotation.exporting.private import PrivateText
from annotation.models import Collection


def listener_names(
    collection: Collection, *, real_ids: bool = False, salt: str = ""
) -> dict[int, str]:
    """Each listener's name, by ID: a pseudonym that is another for each `salt`, or their real ID.

    Pseudonyms are keyed with the installation's secret, so no one else can work them back.
    """
    names = {
        pk: "L" + salted_hmac(f"pseudonym {salt}", str(pk), algorithm="sha256").hexdigest()[:14]
        for pk in collection.listeners.values_list("pk", flat=True)
    }
    if real_ids:
        identities = list(collection.identities.values_list("listener", "source", "external_id"))
        holders = Counter(name for _, _, name in identities)
        for pk, source, name in identities:
            names[pk] = name if holders[name] == 1 else f"{source}:{name}"
    return names


def shown_spellings(
    collection: Collection, *, real_ids: bool = False
) -> dict[int, tuple[int, str, str]]:
    """The spellings that may leave, by ID, each with its tag's ID and label and its own text.

    Hidden tags stay here. Unless `real_ids`, so does any that holds a listener's ID or contact.
    """
    shown = collection.spellings.filter(tag__hidden=False)
    rows = list(shown.values_list("pk", "tag", "tag__label", "text", "key"))
    withheld = set()
    if not real_ids:
        private = PrivateText(collection)
        keys = {text: key for _, _, _, text, key in rows}
        withheld = private.withheld(keys)
        withheld.update(filter(private.has_id, {row[2] for row in rows} - keys.keys()))
    return {
        pk: (tag, label, text)
        for pk, tag, label, text, _ in rows
        if withheld.isdisjoint((label, text))
    }
