"""What a release says of itself, as JSON: its measures, and how its answers were gathered."""

from collections import Counter, defaultdict
from functools import cache
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from django.db.models import Count, Max, Min
from pyarrow import compute
from scipy import sparse

from annotation.exporting import read_background
from annotation.models import Collection, RuleSet
from annotation.questions import Row, Scene, by_question, pooling
from annotation.questions.agreement import measure_agreement
from annotation.rules import Policy
from annotation.rules.table import TABLE, rules_for
from annotation.text import counted
from dashboard.releases.contents import Clip, Contents
from dashboard.releases.options import SPLITS
from dashboard.releases.shards import Shard, offsets
from dashboard.steering.checks import audit_precision
from hits.campaigns.planning import measured_pay
from hits.models import Assignment, Campaign

_MARKETPLACES = {
    "mturk": "Mechanical Turk's protocol",
    "prolific": "Prolific",
    "link": "a direct link",
    "panel": "a panel",
}
_PICKED_BACKGROUND = {"training"}
_FEWEST_TO_NAME = 3
_SETTINGS = {name for rule in TABLE.values() for name in rule.settings}


def measure(contents: Contents) -> dict[str, Any]:
    # The last place is that of the tracks with no clip.
    triples, named = np.zeros(len(contents.clips) + 1, int), np.zeros(len(contents.users), bool)
    per_clip: list[int] = []
    responses = 0
    for shard in contents.shards:
        np.add.at(triples, shard["place"][shard.triples.answer], 1)
        named[shard["user"]] = True
        per_clip += contents.pool(shard).listeners.tolist()
        responses += int((shard["task"][shard.triples.answer] == 0).sum())
        responses += len(shard.answers["responses"].filter(shard["accepted"]).flatten())
    whole, known = _sizes(contents.clips), [n for n in per_clip if n > 0]
    splits = np.array([clip.split for clip in contents.clips], str)
    return {
        "counts": {
            **{name: whole[name] for name in ("artists", "tracks", "clips")},
            "tagged_clips": sum(map(bool, per_clip)),
            "listeners": int(named[1:].sum()),
            "answers": contents.answers,
            "accepted": contents.accepted,
            "rejected": contents.answers - contents.accepted,
            "triples": int(triples.sum()),
            "tags": len(contents.tags),
            **({"responses": responses} if contents.questions else {}),
        },
        "answers_per_clip": (
            {"least": min(known), "median": median(known), "most": max(known)} if known else None
        ),
        "splits": {
            split: {
                **_sizes([clip for clip in contents.clips if clip.split == split]),
                "triples": int(triples[:-1][splits == split].sum()),
                "tags": len(np.unique(contents.clip_tags[splits == split].indices)),
            }
            for split in SPLITS
        },
        "agreement": _agreement(contents),
    }


def _sizes(clips: list[Clip]) -> dict[str, int]:
    tracks = {clip.track for clip in clips if clip.track}
    return {
        "clips": len(clips),
        "tracks": len(tracks),
        "artists": len({track.artist.casefold() for track in tracks} - {""}),
    }


def count_exclusions(contents: Contents) -> dict[str, int]:
    """Rejected answers by the rules that fired on them. One answer may count for several."""
    counts: Counter[str] = Counter()
    for shard in contents.shards:
        rejected = ~shard["accepted"]
        for by_person, rules in zip(
            shard["overridden"][rejected], shard["rules"][rejected], strict=True
        ):
            counts.update(["overridden"] if by_person else (rules or "").split())
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _compared(contents: Contents, shard: Shard) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """The tags, the clip or track, and the track or clip, of each answer that is compared.

    The last clip comes first. Its answers are in the order of their forms, and not of pseudonyms,
    so that the same data has the same figures in each release.
    """
    clip, track, user = shard["clip"], len(contents.clips) + shard["track"], shard["user"]
    unit = np.where(clip < 0, track, clip).astype(np.int64)
    rows = np.flatnonzero(shard["accepted"] & (user > 0) & (shard["task"] == 0))
    # A listener who answered a clip twice would be agreeing with themselves.
    rows = np.sort(rows[np.unique(unit[rows] * len(contents.users) + user[rows], True)[1]])[::-1]
    uses = shard.uses
    forms = np.sort(uses.answer * len(contents.forms) + uses.form) % max(len(contents.forms), 1)
    # As bytes, the high ones first, lists of numbers sort as they would in Python.
    buffers = (4 * offsets(uses.answer, len(shard)), forms.astype(">u4").tobytes())
    said = pyarrow.Array.from_buffers(
        pyarrow.large_binary(), len(shard), [None, *map(pyarrow.py_buffer, buffers)]
    )
    keys = pyarrow.table({"unit": pd.factorize(unit[rows])[0], "said": said.take(rows.copy())})
    rows = rows[compute.sort_indices(keys, [("unit", "ascending"), ("said", "ascending")])]
    tags = contents.matrix(shard, uses)[rows][:, contents.tags] > 0
    return tags, unit[rows], np.where(shard["track"] < 0, clip, track)[rows]


def _agreement(contents: Contents) -> dict[str, Any] | None:
    """Of the answers to the paper's task. Each question of another task has its own."""
    parts = [_compared(contents, shard) for shard in contents.shards]
    sets, units, clusters = zip(*reversed(parts), strict=True)
    found = measure_agreement(
        sparse.vstack(sets),
        pd.factorize(np.concatenate(units))[0],
        clusters=pd.factorize(np.concatenate(clusters))[0],
        seed=contents.options.seed,
    )
    if found is None:
        return None
    tags = [contents.labels[tag] for tag in contents.tags]
    return {
        **pooling.rounded(found.overall),
        "distance": "masi",
        "units": found.units,
        "answers": found.answers,
        "tags": [
            {"tag": tags[column], "uses": found.uses[column], **pooling.rounded(alpha)}
            for column, alpha in found.by_tag.items()
        ],
    }


def measure_questions(contents: Contents) -> list[dict[str, Any]]:
    """Each question's figure and agreement. Captions are left to the tables."""
    given, scene_of = defaultdict(list), cache(Scene)
    alike: dict[tuple[Row, ...], tuple[Row, ...]] = {}  # Most answers have their equals.
    for shard in contents.shards if contents.questions else ():
        for n, user, clip, track in contents.subjects(shard, np.flatnonzero(shard["accepted"])):
            heard = clip or track
            scene = scene_of(clip.offset if clip else None, heard.duration if heard else None)
            head = (shard.before + n, user, track.key if track else "", clip.key if clip else "")
            for key, each in by_question(row for row, _ in shard.responses[n]).items():
                rows = alike.setdefault(tuple(each), tuple(each))
                given[key].append(pooling.Given(*head, contents.questions[key], scene, rows))
    return [
        pooling.measure(question, given[key], seed=contents.options.seed) | {"quotes": []}
        for key, question in contents.questions.items()
    ]


def total_background(collection: Collection, listeners: set[int]) -> dict[str, dict[str, int]]:
    """How many of these listeners gave each reply. One that few typed could point to a person."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for listener, replies in read_background(collection)[0].items():
        for question, reply in replies.items() if listener in listeners else ():
            totals[question][" ".join(reply.split()).capitalize()] += 1
    for question in totals.keys() - _PICKED_BACKGROUND:
        for reply, count in list(totals[question].items()):
            if count < _FEWEST_TO_NAME and reply != "Other":
                totals[question]["Other"] += totals[question].pop(reply)
    return {
        question: dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
        for question, counts in sorted(totals.items())
    }


def describe_sources(collection: Collection) -> dict[str, Any]:
    answers = collection.answers.published()
    used = answers.values("rule_set")
    campaigns = collection.campaigns.filter(rule_set__in=used).order_by("pk")
    return {
        "campaigns": [_campaign(campaign) for campaign in campaigns],
        "imported": answers.exclude(batch=None).count(),
        "policies": [_policy(r) for r in collection.rule_sets.filter(pk__in=used).order_by("pk")],
    }


def _campaign(campaign: Campaign) -> dict[str, Any]:
    answers = campaign.rule_set.answers
    span = answers.aggregate(answers=Count("pk"), first=Min("created"), last=Max("created"))
    if asked := campaign.rule_set.task:
        prompts = "; ".join(f"“{question.prompt}” ({question.key})" for question in asked.questions)
        task = f"Listeners answered these questions: {prompts}."
    elif campaign.fixed_tags:
        task = f"Listeners ticked tags from a fixed list: {', '.join(campaign.fixed_tags)}."
    else:
        boxes = "; ".join(category["name"] for category in campaign.categories)
        task = (
            f"Listeners typed {campaign.rule_set.policy.min_tags} to {campaign.max_tags} tags, "
            f"in boxes for: {boxes}."
        )
    marketplace = _MARKETPLACES.get(campaign.marketplace, campaign.marketplace)
    return {
        "name": campaign.name,
        "marketplace": f"a rehearsal of {marketplace}" if campaign.rehearsal else marketplace,
        "answers": span["answers"],
        "first": span["first"].date().isoformat(),
        "last": span["last"].date().isoformat(),
        "instructions": campaign.instructions,
        "task": task
        + _allocation(campaign)
        + " A headphone check was required." * campaign.require_headphones,
        "audit": [vars(row) for row in audit_precision(campaign) if row.judged],
        "checked_model": campaign.checked_model,
        "pay": _pay(campaign),
    }


def _allocation(campaign: Campaign) -> str:
    """How clips and tags were chosen, where that makes the answers no uniform sample."""
    model, chosen = campaign.checked_model, ""
    if campaign.checks == Campaign.Checks.AUDIT:
        return (
            f" For each tag, a random sample of the clips that {model} gave it was checked, each "
            "with one tag that it did not give."
        )
    if campaign.checks:
        chosen = f" The clips and tags were those that {model} was least sure of."
    elif campaign.asks_per_clip:
        chosen = " Each clip was checked for the tags that other listeners had typed most."
    steered = " Models were retrained as answers came, and doubtful clips were asked more often."
    return chosen + steered * campaign.adaptive


def _pay(campaign: Campaign) -> str:
    if not (campaign.reward or campaign.paid):
        return "Listeners were not paid."

    def money(cents: float) -> str:
        return f"{cents / 100:,.2f} {campaign.currency}"

    pay = measured_pay(campaign)
    refused = campaign.assignments.filter(decision=Assignment.Decision.REJECT).count()
    return (
        f"An answer earned {money(campaign.reward)}"
        + (
            f" and took a median of {pay.seconds:.0f} s. The median listener earned "
            f"{money(pay.hourly)} an hour."
            if pay
            else "."
        )
        + f" Listeners had been paid {money(campaign.paid)} in all, bonuses included"
        + (", in play money." if campaign.rehearsal else ".")
        + " More was still owed." * (campaign.owed > 0)
        + f" Pay was refused for {counted(refused, 'assignment')}." * (refused > 0)
    )


def _policy(rule_set: RuleSet) -> dict[str, Any]:
    def shown(value: Any) -> Any:
        if not isinstance(value, list):
            return value
        return f"{len(value):,} words" if len(value) > 12 else " ".join(map(str, value))

    policy = rule_set.policy
    questions = rule_set.task.questions if rule_set.task else None
    possible = rules_for(questions, imported=rule_set.for_imports)
    own = [
        settings for rule, settings in possible.items() if Policy(name=policy.name).applies(rule)
    ]
    rules = [rule for rule in possible if policy.applies(rule)]
    unused = {"name", "version", "disabled", "flag_only"}
    unused |= _SETTINGS.difference(*own)
    return {
        "name": rule_set.name,
        "rejecting": [rule for rule in rules if not policy.only_flags(rule)],
        "flagging": [rule for rule in rules if policy.only_flags(rule)],
        "settings": {
            name: shown(value)
            for name, value in sorted(policy.to_dict().items())
            if name not in unused and value is not None
        },
    }
