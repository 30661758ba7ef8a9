"""Giving a collection other languages: new keys for its spellings, and its tags regrouped."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from django.db.models import Model
from django.utils import timezone

from annotation.audit import record_decision
from annotation.languages._fixed import find_fixed, option_texts
from annotation.languages._regrouping import Form, Group, Regrouping, regroup
from annotation.locking import locked
from annotation.models import Census, Collection, Spelling, Tag, User
from annotation.signals import tags_rekeyed
from annotation.text import Keyer


class _Plan(NamedTuple):
    regrouping: Regrouping
    #: Fixed spellings that were typed too. Each needs a second row, under its typed key.
    doubled: list[Form]


def preview_rekeying(collection: Collection, keyer: Keyer) -> Regrouping:
    return _plan(collection, keyer, {}).regrouping


def rekey_tags(collection: Collection, keyer: Keyer, *, by: User | None) -> Regrouping:
    """It rewrites no triple, and judges no answer again. It happens whole or not at all."""
    texts = collection.spellings.values_list("text", flat=True)
    keys = {text: keyer.canonical(text) for text in texts}  # Listeners need not wait for this.
    with locked(collection.pk):
        if collection.current_keyer() is keyer:
            return Regrouping([], [], [], [])
        plan, before = _plan(collection, keyer, keys), collection.language_names or "None"
        collection.keyer = keyer
        collection.save(update_fields=["key_version", "languages"])
        moved = _store(collection, plan)
        collection.listeners.update(tally=None)  # They count keys.
        collection.rule_sets.update(assessed_version=None)
        Census.objects.filter(collection=collection).update(due=timezone.now())
        collection.touch()
        tags_rekeyed.send(Collection, collection=collection, keys=moved)
        text = f"{before} became {collection.language_names}."
        record_decision(collection, "changed languages", text, by=by)
    return plan.regrouping


def _plan(collection: Collection, keyer: Keyer, keys: dict[str, str]) -> _Plan:
    rows = list(collection.spellings.values_list("pk", "text", "tag", "uses", "key"))
    fixed = find_fixed(collection, {pk: text for pk, text, *_, key in rows if key == text})
    forms = []
    for pk, text, tag, uses, old in rows:
        key = text if pk in fixed.verbatim else keys.get(text) or keyer.canonical(text) or text
        forms.append(Form(pk, text, tag, uses, old, key))
    changes = collection.tag_changes.filter(undone=False).values_list("before", flat=True)
    options = option_texts(collection)
    tidied = {
        *(pk for before in changes for pk, *_ in before["tags"]),
        *collection.tags.exclude(renamed=False, hidden=False).values_list("pk", flat=True),
        *(form.tag for form in forms if form.pk in fixed.listed or form.text in options),
    }
    doubled = [
        replace(form, key=key)
        for form in forms
        if form.pk in fixed.also_typed and (key := keyer.canonical(form.text)) not in ("", form.key)
    ]
    return _Plan(regroup([*forms, *doubled], tidied), doubled)


def _store(collection: Collection, plan: _Plan) -> dict[str, str]:
    """Write the tags and spellings, and return the new key for each old one."""
    groups, doubled = plan.regrouping.groups, set(plan.doubled)
    tags = collection.tags.in_bulk()
    old = {pk: (tag.key, tag.label) for pk, tag in tags.items()}
    rows = [tags[group.tag] if group.tag else Tag(collection=collection) for group in groups]
    placed = [(form, row) for row, g in zip(rows, groups, strict=True) for form in chain(*g.pieces)]
    placed.sort(key=lambda pair: -pair[0].uses)
    heirs = {form.tag: row for form, row in reversed(placed) if form.old_key == old[form.tag][0]}
    heirs |= {row.pk: row for row in rows if row.pk}
    moved = {form.old_key: form.key for form, _ in reversed(placed) if form not in doubled}

    wanted = [(row, _describe(row, group)) for row, group in zip(rows, groups, strict=True)]
    wanted.sort(key=lambda pair: pair[0].key.endswith(("'", " ")))  # Split off, so second in line.
    # As after a merge, a tag with no spellings stays: its history, and links to it, need the row.
    kept = {row.pk for row in rows}
    wanted += [(tag, moved.get(tag.key, tag.key)) for pk, tag in tags.items() if pk not in kept]
    taken: set[str] = set()
    for row, key in wanted:
        while key in taken:
            key += "'"
        row.key = key
        taken.add(key)
    changed = [tag for pk, tag in tags.items() if (tag.key, tag.label) != old[pk]]
    # Two tags may swap keys, and the database checks each row as it goes.
    _update([Tag(pk=tag.pk, collection=collection, key=f"\n{tag.pk}") for tag in changed], "key")
    _update(changed, "key", "label")
    Tag.objects.bulk_create([row for row in rows if row.pk is None], batch_size=2000)
    _store_spellings(collection, placed, doubled)
    return moved | {old[pk][0]: heir.key for pk, heir in heirs.items()}


def _describe(tag: Tag, group: Group) -> str:
    """Give the tag its label, and return the key that it should have."""
    if not tag.renamed:
        tag.label = min(chain(*group.pieces), key=lambda form: (-form.uses, form.text)).text
    return min(group.pieces[0], key=lambda form: form.old_key != tag.key).key


def _store_spellings(
    collection: Collection, placed: Iterable[tuple[Form, Tag]], doubled: set[Form]
) -> None:
    stored = set(collection.spellings.values_list("text", "key"))
    changed, added = [], []
    for form, tag in placed:
        free = (form.text, form.key) not in stored  # A text can be both typed and in a fixed list.
        stored.add((form.text, form.key))
        key = form.key if free else form.old_key
        row = Spelling(collection=collection, text=form.text, key=key, tag=tag)
        if form in doubled:
            added += [row] * free
        elif (key, tag.pk) != (form.old_key, form.tag):
            row.pk = form.pk
            changed.append(row)
    _update(changed, "key", "tag")
    Spelling.objects.bulk_create(added, batch_size=2000)


def _update(rows: Sequence[Model], *names: str) -> None:
    """As `bulk_update`, but many times faster."""
    if rows:
        type(rows[0])._default_manager.bulk_create(
            rows, batch_size=2000, update_conflicts=True, update_fields=names, unique_fields=["id"]
        )
