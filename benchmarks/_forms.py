"""What simulated listeners put into the task page's form. It needs no Django.

A clip's ID seeds what there is to hear in it, so that listeners agree as honest ones do.
"""

import json
from collections.abc import Callable, Sequence
from itertools import accumulate
from random import Random

from annotation.text import builtin_stop_words, builtin_tags, canonical

Form = dict[str, str]
#: From a clip's ID, the tags that it is to be checked for, and the listener's own chance.
Filler = Callable[[int, Sequence[str], Random], Form]

#: Tags that the spam rules know, commonest first.
WORDS = [
    tag
    for key, tag in {canonical(tag): tag for tag in builtin_tags()}.items()
    if len(tag) < 20 and key not in builtin_stop_words()
]
Random(0).shuffle(WORDS)
_ZIPF = list(accumulate(1 / (rank + 10) for rank in range(len(WORDS))))
TAGS_AN_ANSWER = 6
_INSTRUMENTS = ["piano", "drums", "voice", "flute"]
CHECKS = [{"key": "is", "kind": "check", "prompt": "Is it any of these?", "per_clip": 4}]
EVERY_KIND = [
    {"key": "words", "kind": "tags", "prompt": "Describe it"},
    {"key": "heard", "kind": "ticks", "prompt": "What do you hear?", "options": _INSTRUMENTS},
    {"key": "mood", "kind": "choice", "prompt": "Which mood?", "options": ["joy", "sadness"]},
    {"key": "is", "kind": "check", "prompt": "Is it any of these?", "options": ["live", "loud"]},
    {"key": "valence", "kind": "scale", "prompt": "How positive is it?", "min": -2, "max": 2},
    {"key": "caption", "kind": "text", "prompt": "Write a caption"},
    {"key": "events", "kind": "spans", "prompt": "Mark each sound", "options": ["dog", "car"]},
]


def some_tags(random: Random, first: Sequence[str] = ()) -> list[str]:
    tags = dict.fromkeys(first)
    while len(tags) < TAGS_AN_ANSWER:
        tags[random.choices(WORDS, cum_weights=_ZIPF)[0]] = None
    return list(tags)


def tags_for(clip: int, listener: Random) -> list[str]:
    """Half are among the clip's own six."""
    return some_tags(listener, listener.sample(some_tags(Random(clip)), TAGS_AN_ANSWER // 2))


def typed_tags(clip: int, asked: Sequence[str], listener: Random) -> Form:
    return {"tags0": ", ".join(tags_for(clip, listener))}


def checks(clip: int, asked: Sequence[str], listener: Random) -> Form:
    said = (_source(clip, tag, listener).choice(["yes", "no"]) for tag in asked)
    return {f"check0_{place}": value for place, value in enumerate(said)}


def every_kind(clip: int, asked: Sequence[str], listener: Random) -> Form:
    def pick(key: str, options: Sequence[object]) -> str:
        return str(_source(clip, key, listener).choice(options))

    start = 1 + 5 * _source(clip, "events", listener).random()
    return typed_tags(clip, asked, listener) | {
        "ticks1": pick("heard", range(len(_INSTRUMENTS))),
        "choice2": pick("mood", range(2)),
        "check3_0": pick("live", ["yes", "no"]),
        "check3_1": pick("loud", ["yes", "no"]),
        "scale4": pick("valence", range(-2, 3)),
        "text5": f"A simulated caption: {', '.join(listener.sample(WORDS, 6))}.",
        "spans6": json.dumps([[pick("which", ["dog", "car"]), start, start + 2.5]]),
    }


def _source(clip: int, question: str, listener: Random) -> Random:
    """Eight times in ten, a listener hears what is there."""
    return Random(f"{clip} {question}") if listener.random() < 0.8 else listener
