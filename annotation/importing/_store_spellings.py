"""Finding or making the spellings and tags that an import's triples point to."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import filterfalse

import numpy as np

from annotation.importing._bulk import insert
from annotation.importing._plan import Plan
from annotation.models import Spelling, Tag
from annotation.vocabulary.spellings import choose_sibling, find_spellings, indistinct, relabel
from jobs.chunking import chunks
from jobs.errors import InputError


class SpellingWriter:
    """`ids[n]` is the stored spelling of the plan's nth, once `store` has been given n."""

    def __init__(self, plan: Plan, *, verbatim: bool) -> None:
        self.plan, self.collection = plan, plan.lease.batch.collection
        self.texts = [typed for typed, _ in plan.spellings]
        self.ids = [0] * len(self.texts)
        #: Uses to add, by stored spelling. They are counted when the batch is published.
        self.uses: Counter[int] = Counter()
        self._known_tags: set[int] = set()
        self._born_right: set[int] = set()
        self._labels_hold = True
        self._keyer, self._keys = self.collection.keyer, []
        for texts in chunks(self.texts):
            self._keys += [
                text if verbatim else self._keyer.canonical(text) or text for text in texts
            ]
            plan.lease.keep()
        if not verbatim:
            self._key_options()
        #: Whether any two of the plan's spellings are stored as one.
        self.shared = len(set(zip(self.texts, self._keys, strict=True))) < len(self.texts)
        self._tag_keys = self._keys
        self._labels = self._commonest()
        self._renamed: set[str] = set()
        if plan.names_tags:
            self._keep_files_tags(verbatim=verbatim)

    def _key_options(self) -> None:
        """As on the task page, an option is the tag of its name, and `C#` is not `C`."""
        options = self.plan.options()
        apart = indistinct(self.collection, options)
        known = {} if self.plan.names_tags else find_spellings(self.collection, options)
        for n, text in enumerate(self.texts if options else ()):
            if text in known:
                self.texts[n], self._keys[n] = known[text].text, known[text].key
            elif text in apart:
                self._keys[n] = text

    def _commonest(self) -> dict[str, str]:
        spelling = np.frombuffer(self.plan.spelling, np.intc) + 1
        uses = np.bincount(spelling, np.frombuffer(self.plan.count, np.intc))[1:].tolist()
        order = sorted(range(len(uses)), key=lambda n: (-uses[n], self.texts[n]), reverse=True)
        return {self._tag_keys[n]: self.texts[n] for n in order}

    def _keep_files_tags(self, *, verbatim: bool) -> None:
        """A file with both `tag` and `typed` says how its forms were merged, split and named."""
        stored = dict(self.collection.tags.values_list("label", "key"))
        labels: dict[str, str] = {}
        keys: dict[str, str] = {}
        # An option is written under its own name, though its tag may be shown in another form.
        picked = self.plan.responses.picked()
        picked -= indistinct(self.collection, picked)
        picked -= {label for typed, label in self.plan.spellings if typed != label}
        written = dict.fromkeys(label for _, label in self.plan.spellings)
        for label in sorted(written, key=picked.__contains__):
            key = stored.get(label) or (
                label if verbatim else self._keyer.canonical(label) or label
            )
            while key in labels and (verbatim or label not in picked):
                key += " "
            labels.setdefault(key, label)
            keys[label] = key
        self._tag_keys = [keys[label] for _, label in self.plan.spellings]
        self._renamed = {key for key, text in self._commonest().items() if text != labels[key]}
        self._labels = labels

    def store(self, wanted: Iterable[int]) -> None:
        """Call it in the transaction that stores the triples, so that none is left unused."""
        if self.collection.current_keyer() is not self._keyer:
            raise InputError("The collection's languages changed during the import. Try again.")
        for chunk in chunks(dict.fromkeys(filterfalse(self.ids.__getitem__, wanted)), 2_000):
            siblings = defaultdict(list)
            ids = {}
            keys = {self._keys[n] for n in chunk}
            for stored in Spelling.objects.filter(collection=self.collection, key__in=keys):
                siblings[stored.key].append(stored)
                ids[stored.text, stored.key] = stored.pk
                self._known_tags.add(stored.tag_id)
            forms = {n: (self.texts[n], self._keys[n]) for n in chunk}
            new = {form: n for n, form in forms.items() if form not in ids}
            # A new form follows its siblings, in case their tag was merged into another.
            followed = {
                n: sibling.tag_id
                for (text, key), n in new.items()
                if not self.plan.names_tags and (sibling := choose_sibling(text, siblings[key]))
            }
            tags = self._tags([self._tag_keys[n] for n in new.values() if n not in followed])
            rows = [(*form, followed.get(n) or tags[self._tag_keys[n]]) for form, n in new.items()]
            made = insert(Spelling, ["text", "key", "tag"], rows, collection=self.collection)
            ids.update(zip(new, made, strict=True))
            for n, form in forms.items():
                self.ids[n] = ids[form]

    def count(self, spellings: list[int], counts: list[int]) -> None:
        self.uses.update(spellings)
        if counts.count(1) < len(counts):
            for spelling, count in zip(spellings, counts, strict=True):
                self.uses[spelling] += count - 1

    def look_again(self) -> None:
        """A withdrawal may have deleted any spelling or tag, or the form that names a new tag."""
        self.ids = [0] * len(self.texts)
        self._known_tags |= self._born_right
        self._born_right = set()
        self._labels_hold = False

    def _tags(self, keys: list[str]) -> dict[str, int]:
        tags = dict(self.collection.tags.filter(key__in=keys).values_list("key", "pk"))
        self._known_tags.update(tags.values())
        new = [key for key in dict.fromkeys(keys) if key not in tags]
        rows = [(key, self._labels[key], key in self._renamed) for key in new]
        ids = insert(Tag, ["key", "label", "renamed"], rows, collection=self.collection)
        (self._born_right if self._labels_hold else self._known_tags).update(ids)
        return tags | dict(zip(new, ids, strict=True))

    def relabel(self) -> None:
        """New tags were born with the right label; the others may have a new commonest form."""
        for ids in chunks(self._known_tags - self._born_right, 200):
            with self.plan.lease.writing():
                for tag in Tag.objects.filter(pk__in=ids):
                    relabel(tag)
