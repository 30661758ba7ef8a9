"""Creating and finding collections and their listeners."""

from collections.abc import Iterable
from itertools import count

from django.db import transaction
from django.utils.text import slugify

from annotation.locking import locked
from annotation.models import Collection, Identity, Listener, Membership, Role, User
from annotation.text import keyer_for
from jobs.errors import InputError

__all__ = ["create_collection", "ensure_collection", "find_collection", "identify_listener"]


@transaction.atomic
def create_collection(
    name: str,
    *,
    owner: User | None = None,
    simulated: bool = False,
    languages: str | Iterable[str] = "en",
) -> Collection:
    """`languages` are those of its tags, the main one first, such as "es,ca,en"."""
    keyer, name = keyer_for(languages), check_name(name)
    stem = slugify(name, allow_unicode=True)[:200] or "collection"
    slugs = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    slug = next(slug for slug in slugs if not Collection.objects.filter(slug=slug).exists())
    collection = Collection(name=name, slug=slug, simulated=simulated)
    collection.keyer = keyer
    collection.save()
    if owner:
        Membership.objects.create(collection=collection, user=owner, role=Role.OWNER)
    return collection


def check_name(name: str) -> str:
    """The name, trimmed, if a collection can take it."""
    if not 1 <= len(name := name.strip()) <= 200:
        raise InputError("A collection's name takes 1 to 200 characters.")
    if Collection.objects.filter(name=name).exists():
        raise InputError(f"There is already a collection named “{name}”.")
    return name


@transaction.atomic
def ensure_collection(name: str, *, languages: str | Iterable[str] | None = None) -> Collection:
    """`languages` are for a new one. One that exists must have them already."""
    collection = Collection.objects.filter(name=name.strip()).first()
    if collection is None:
        return create_collection(name, languages="en" if languages is None else languages)
    if languages is not None and keyer_for(languages) is not collection.keyer:
        raise InputError(
            f"“{collection}” has tags in {collection.language_names or 'no chosen language'}. "
            "Leave out --language, or change them first with the `collection` command."
        )
    return collection


def find_collection(name: str) -> Collection:
    if collection := Collection.objects.filter(name=name.strip()).first():
        return collection
    names = ", ".join(Collection.objects.order_by("name").values_list("name", flat=True))
    hint = f"There are: {names}." if names else "`ingest` and `import_tags` create one."
    raise InputError(f"There is no collection named “{name}”. {hint}")


def identify_listener(collection: Collection, *, source: str, external_id: str) -> Listener:
    """The listener whom `source` knows by this ID, created on first sight."""
    key = {"collection": collection, "source": source, "external_id": external_id}
    with locked(collection.pk):
        if identity := Identity.objects.select_related("listener").filter(**key).first():
            return identity.listener
        listener = Listener.objects.create(collection=collection)
        Identity.objects.create(listener=listener, **key)
        return listener
