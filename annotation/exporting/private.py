"""Keeping listeners' IDs and contacts out of files, since people do type them into the wrong box.

What can only be an ID, an email address or a phone number is withheld whoever typed it. A plain
name may also be an honest tag, so it is withheld only if nobody but its bearer typed it.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from annotation.models import Collection, Triple
from jobs.chunking import chunks

# Everything that is held about a listener, as lookups from `Listener`.
_HELD = (
    ("identity__external_id",),
    ("assignments__contact", "assignments__remote_id", "assignments__token"),
)
_EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%-]+@[\w-]+(?:\.[\w-]+)+")
_NUMBER = re.compile(r"\d(?:[ ()./-]{0,2}\d){6,}")
_WORDS = re.compile(r"[^\W_]{10,}"), re.compile(r"[^\W_][\w-]{8,}[^\W_]")
# As marketplaces make them, and unlike a name such as "electronica", which is also a tag.
_ID = re.compile(r"A[A-Z]{11,}|(?=.*\d)(?=.*[^\W\d_]).+")
_NUMBER_END = 7  # Digits. What comes before them, such as a country's code, is written many ways.
_PARTS = re.compile(r"[,;:/()<>\n]|(?<=\S)@\S+")
_SHORTEST_INSIDE = 6  # A shorter name must be the whole tag: "ann" is in "banner".
_CHUNK = 500


class PrivateText:
    """Recognises what a collection holds about its listeners."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._marks: set[str] = set()
        self._bearers: dict[str, set[int]] = defaultdict(set)
        for listener, value in _held(collection):
            self._marks.update(key for _, key in _marks(value, only_ids=True))
            for name in filter(None, map(_squashed, {value, *_PARTS.split(value)})):
                self._bearers[name].add(listener)
        #: By how a name starts, the lengths that it may have.
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for name in self._bearers:
            if len(name) >= _SHORTEST_INSIDE:
                self._lengths[name[:_SHORTEST_INSIDE]].add(len(name))

    def has_id(self, text: str) -> bool:
        return bool(self._marks) and any(key in self._marks for _, key in _marks(text))

    def scrub(self, value: Any) -> Any:
        """Text, or JSON, with an ellipsis in place of each ID, email address and phone number."""
        if isinstance(value, dict):
            return {name: self.scrub(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self.scrub(each) for each in value]
        if isinstance(value, str) and self.has_id(value):
            value = unicodedata.normalize("NFKC", value)
            for found, key in list(_marks(value)):
                value = value.replace(found, "…") if key in self._marks else value
        return value

    def withheld(self, keys: Mapping[str, str]) -> set[str]:
        """Which of these typed forms, each given with its key, must not leave."""
        withheld = set(filter(self.has_id, keys))
        keyer = self._collection.keyer
        suspects = {
            text: bearers
            for text in keys.keys() - withheld
            if (bearers := self._named_in(text)) and keyer.canonical(text) not in keyer.dictionary
        }
        typists = self._typists({keys[text] for text in suspects})
        return withheld | {t for t, bearers in suspects.items() if typists[keys[t]] <= bearers}

    def _named_in(self, text: str) -> set[int]:
        whole = _squashed(text)
        parts = [
            whole[at : at + length]
            for at in range(len(whole) - _SHORTEST_INSIDE + 1)
            for length in self._lengths.get(whole[at : at + _SHORTEST_INSIDE], ())
        ]
        return {pk for name in (whole, *parts) for pk in self._bearers.get(name, ())}

    def _typists(self, keys: set[str]) -> dict[str, set[int]]:
        found = defaultdict(set)
        triples = Triple.objects.filter(spelling__collection=self._collection)
        for part in chunks(keys, _CHUNK):
            rows = triples.filter(spelling__key__in=part)
            for key, listener in rows.values_list("spelling__key", "answer__listener").distinct():
                found[key].add(listener)
        return found


def _held(collection: Collection) -> Iterator[tuple[int, str]]:
    for lookups in _HELD:
        for listener, *values in collection.listeners.values_list("pk", *lookups):
            yield from ((listener, value) for value in values if value)
    imported = collection.answers.filter(imported_assignment__key__gt="", listener__isnull=False)
    yield from imported.values_list("listener", "imported_assignment__key")


def _marks(text: str, *, only_ids: bool = False) -> Iterator[tuple[str, str]]:
    """Each stretch that may identify someone, with the form in which it is compared."""
    text = unicodedata.normalize("NFKC", text)
    yield from ((email, email.casefold()) for email in _EMAIL.findall(text))
    for word in (word for pattern in _WORDS for word in pattern.findall(text)):
        if not only_ids or _ID.fullmatch(word):
            yield word, word.casefold()
    # The digits that happen to stand together in an ID are no phone number.
    numbers = _NUMBER.findall(text) if not only_ids or not _is_one_id(text) else []
    yield from ((number, re.sub(r"\D", "", number)[-_NUMBER_END:]) for number in numbers)


def _is_one_id(text: str) -> bool:
    return bool(_WORDS[1].fullmatch(text) and _ID.fullmatch(text))


def _squashed(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())
