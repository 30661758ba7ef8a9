"""The four changes. They move spellings between tags, or alter a tag's row."""

from collections.abc import Iterable, Sequence

from django.db.models import Q

from annotation.locking import locked
from annotation.models import Spelling, Tag, TagChange, User
from annotation.text import tidy
from annotation.vocabulary._history import record_change, remember
from annotation.vocabulary.spellings import relabel
from jobs.errors import InputError
from jobs.portable import Bytewise

_LONGEST_NAME = 200
_QUOTED = 5


def merge_tags(target: Tag, sources: Iterable[Tag], *, by: User | None) -> TagChange:
    """Count `sources` as `target` from now on, in old answers and in new. It keeps its name."""
    with locked(target.collection_id):
        others = [tag for tag in dict.fromkeys(sources) if tag != target]
        if not others:
            raise InputError("Choose two or more tags to merge.")
        if any(tag.collection_id != target.collection_id for tag in others):
            raise InputError("Tags of different collections cannot be merged.")
        before = remember([target, *others])
        _require_in_use(others, before["spellings"])
        name, own = target.label, set(target.spellings.values_list("pk", flat=True))
        Spelling.objects.filter(tag__in=others).update(tag=target)
        commonest = target.spellings.order_by("-uses", Bytewise("text"))[0]
        if commonest.pk not in own:
            target.renamed = True
            target.save(update_fields=["renamed"])
        text = f"Merged {_quoted(others)} into “{name}”."
        if turned := [tag for tag in others if tag.hidden != target.hidden]:
            text += (
                f" That tag is hidden, so this hid {_quoted(turned)} too."
                if target.hidden
                else f" That tag is not hidden, so this showed {_quoted(turned)} again."
            )
        return record_change(target.collection, before, text, by=by)


def split_tag(tag: Tag, spellings: Iterable[Spelling], *, by: User | None) -> TagChange:
    """Make some of a tag's typed forms a tag of their own."""
    with locked(tag.collection_id):
        chosen = tag.spellings.filter(pk__in=[spelling.pk for spelling in spellings])
        moved = list(chosen.order_by("-uses", Bytewise("text")))
        if not 0 < len(moved) < tag.spellings.count():
            raise InputError("Choose some of the typed forms to split off, but not all of them.")
        new = _vacant_tag(moved[0])
        before = remember([tag, new])
        text = f"Split {_quoted(moved)} from “{tag}”."
        if tag.hidden:
            text += " The new tag is not hidden."
        chosen.update(tag=new)
        new.renamed, new.hidden = False, False
        tag.renamed &= tag.label not in {spelling.text for spelling in moved}
        for each in (tag, new):
            each.save()
            relabel(each)
        return record_change(tag.collection, before, text, by=by)


def rename_tag(tag: Tag, name: str, *, by: User | None) -> TagChange:
    """Show a tag under a name of one's own, or with "" under its commonest typed form again."""
    with locked(tag.collection_id):
        name = tidy(name)
        before = remember([tag])
        _require_in_use([tag], before["spellings"])
        old = tag.label
        if name:
            _claim(tag, name)
        tag.label, tag.renamed = name or old, bool(name)
        tag.save()
        relabel(tag)
        return record_change(tag.collection, before, f"Renamed “{old}” to “{tag}”.", by=by)


def hide_tags(tags: Sequence[Tag], hidden: bool = True, *, by: User | None) -> TagChange:
    """Leave tags out of analyses, models and exports. The spam rules still see them."""
    if not tags:
        raise InputError("Choose some tags first.")
    with locked(tags[0].collection_id):
        before = remember(tags)
        Tag.objects.filter(pk__in=[tag.pk for tag in tags]).update(hidden=hidden)
        text = f"Hid {_quoted(tags)}." if hidden else f"Showed {_quoted(tags)} again."
        return record_change(tags[0].collection, before, text, by=by)


def _require_in_use(tags: Iterable[Tag], owners: Iterable[tuple[int, int]]) -> None:
    in_use = {tag_id for _, tag_id in owners}
    for tag in tags:
        if tag.pk not in in_use:
            raise InputError(f"“{tag}” has already been merged into another tag.")


def _vacant_tag(spelling: Spelling) -> Tag:
    """The tag that the spelling had before a merge emptied it, or else a new one."""
    key = spelling.key
    while True:
        tag, _ = Tag.objects.get_or_create(
            collection=spelling.collection, key=key, defaults={"label": spelling.text}
        )
        if not tag.spellings.exists():
            return tag
        key += "'"  # No canonical form holds one.


def _claim(tag: Tag, name: str) -> None:
    """See that whoever types `name` later means this tag, so that no two tags look the same."""
    key = tag.collection.current_keyer().canonical(name)
    if not key or len(name) > _LONGEST_NAME or not name.isprintable():
        raise InputError(
            f"A name is one line of up to {_LONGEST_NAME} characters, and not all punctuation."
        )
    others = tag.collection.tags.exclude(pk=tag.pk).filter(spellings__isnull=False)
    owned = tag.spellings.filter(key=key).exists()
    rival = others.filter(Q(label=name) | Q(spellings__text=name)).first()
    if rival := rival or (None if owned else others.filter(spellings__key=key).first()):
        raise InputError(f"“{rival}” is already a tag. Merge the two instead.")
    if not tag.spellings.filter(text=name).exists():
        Spelling.objects.create(collection=tag.collection, text=name, key=key, tag=tag)


def _quoted(items: Sequence[object]) -> str:
    names = ", ".join(f"“{item}”" for item in items[:_QUOTED])
    return names + (f" and {len(items) - _QUOTED} more" if len(items) > _QUOTED else "")
