"""The datasheet, and the sentences that it shares with the Croissant metadata."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from annotation.rules import RULE_TITLES
from annotation.text import name_languages
from dashboard.releases.contents import Contents
from dashboard.releases.formats.huggingface import question_columns
from dashboard.releases.formats.tables import tables_of
from dashboard.releases.options import format_shares

Facts = Mapping[str, Any]

_REASONS = RULE_TITLES | {"overridden": "Rejected by a person, here or in an imported file"}


class Statements:
    """What can be said of a release from its facts, in plain text. Nothing here is a guess."""

    uses = (
        "Training and evaluating systems that tag or search audio, and studying how people "
        "describe it. Evaluate on the listeners' answers, not on the inferred labels."
    )
    _UNTYPED = (
        "A tag that a listener did not give is unknown, not false: people name only some of what "
        "they hear."
    )
    _UNASKED = (
        "In the responses table, a no is a listener's own no, and whatever has no row was not "
        "asked or not answered. Where they picked one option, only that has a row. The triples and "
        "counts hold just the yeses, so take shares from the responses."
    )
    biases = (
        "The listeners and the audio are not a sample of any population. Spam rules can also "
        "exclude honest listeners whose vocabulary is small, unusual or in another language; the "
        "answers table keeps every rejected answer, so that this can be examined."
    )
    _TIDYING = (
        "Unless a fixed vocabulary was used, forms that differ in case, punctuation, spacing or "
        "word endings count as one tag, and the requester may have merged, split, renamed or "
        "hidden tags. The merges table maps each typed form to its tag. Hidden tags are left out."
    )
    maintenance = (
        "A release never changes. If one of its listeners withdraws, it is revoked and should be "
        "replaced by a new release."
    )

    def __init__(self, contents: Contents, facts: Facts) -> None:
        options, counts, campaigns = contents.options, facts["counts"], facts["campaigns"]
        codes, questions = facts.get("languages"), facts["questions"]
        self.missing = _join(
            self._UNASKED if questions else self._UNTYPED, "Clips with no answers are listed too."
        )
        self.tidying = _join(
            f"Tags were read as {name_languages(codes)}." if codes else "", self._TIDYING
        )
        self.warning = _join(
            "SIMULATED DATA: answers in this release come from simulated listeners, not people."
            * contents.simulated,
            f"REHEARSAL DATA: {contents.rehearsal_answers:,} of {counts['answers']:,} answers were "
            "given in a sandbox, to try the task, and the tables mark them."
            if contents.rehearsal_answers
            else "",
        )
        held = [f"{counts['triples']:,} uses of {counts['tags']:,} tags"]
        if questions:
            asked = f"{len(questions):,} question{'s' * (len(questions) != 1)}"
            held = [f"{counts['responses']:,} responses to {asked}", *held * bool(counts["tags"])]
        summary = (
            f"{', with '.join(held)}, in "
            f"{counts['accepted']:,} accepted answers about {counts['clips']:,} audio clips."
        )
        self.description = _join(self.warning, options.description, summary)
        self.citation = _join(
            options.creator and f"{options.creator} ({contents.date[:4]}).",
            f"{contents.collection}, release {contents.name}.",
            options.url,
        )
        self.collection = _join(
            self.warning,
            *(
                f"Campaign “{c['name']}” collected {c['answers']:,} answers through "
                f"{c['marketplace']} ({_span(c['first'], c['last'])}). {c['pay']}"
                for c in campaigns
            ),
            _imported(facts["imported"]),
        )
        self.protocol = _join(
            *(f"“{c['name']}”: {c['instructions']} {c['task']}" for c in campaigns),
            "The questions table has each question's wording and settings." * bool(questions),
        )
        self.platform = ", ".join(
            dict.fromkeys(["Earmark", *(c["marketplace"] for c in campaigns)])
        )
        self.listeners = _join(
            f"{counts['listeners']:,} {'simulated ' * contents.simulated}listeners are named."
            if counts["listeners"]
            else "The answers are pooled, so the listeners are unknown.",
            _background(facts["background"]),
        )
        self.per_item = _per_item(facts["answers_per_clip"])
        self.exclusions = f"{counts['rejected']:,} of {counts['answers']:,} answers were rejected."
        self.tag_agreement = _agreement(facts["agreement"], beside_questions=bool(questions))
        self.agreement = _join(
            self.tag_agreement,
            *(
                f"For “{each['key']}”, Krippendorff's alpha ({found['method']}) is "
                f"{_estimate(found)}."
                for each in questions
                if (found := each["agreement"])
            ),
        )
        self.splits = (
            f"The splits were drawn with seed {options.seed}. No {facts['split_by']} is in more "
            f"than one. As far as that allows, they hold {format_shares(options.shares)} of the "
            "clips, and of each common tag."
        )
        self.inference = _inference(facts["inferred"])
        self.limitations = _join(
            self.warning,
            "Answers are opinions, and free text may be offensive or wrong.",
            "" if options.audio else "The audio is not included.",
        )
        self.privacy = _join(
            "Listeners are named by their REAL marketplace or imported IDs. Do not publish this."
            if options.real_ids
            else "Listeners have pseudonyms that differ from one release to the next, though "
            "equal answers in two releases can still be matched.",
            "Tags that held a listener's known ID or contact are left out."
            * (not options.real_ids),
            "In captions, an ellipsis takes its place."
            * (bool(questions) and not options.real_ids),
            "What listeners typed may hold other personal information.",
        )


def _join(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _background(totals: Facts) -> str:
    if not totals:
        return "No demographic data is included."
    return _join(
        "Of what they chose to say about themselves, only the totals are included.",
        *(
            f"{name.capitalize()}: {', '.join(f'{reply} ({n:,})' for reply, n in counts.items())}."
            for name, counts in totals.items()
        ),
    )


def _imported(answers: int) -> str:
    if not answers:
        return ""
    return (
        f"{answers:,} answers were imported from files; their instructions, pay and credit are "
        "those of their source."
    )


def _span(first: object, last: object) -> str:
    return str(first) if first == last else f"{first} to {last}"


def _policy(policy: Facts) -> str:
    settings = ", ".join(f"{name} {value}" for name, value in policy["settings"].items())
    return _join(
        f"In “{policy['name']}”, these rules reject: {', '.join(policy['rejecting']) or 'none'}.",
        f"These ask for a review: {', '.join(policy['flagging'])}." * bool(policy["flagging"]),
        f"Their settings: {settings}.",
    )


def _per_item(facts: Facts | None) -> str:
    if not facts:
        return "The number of answers per clip is unknown."
    return (
        f"An answered clip has {_span(facts['least'], facts['most'])} accepted answers "
        f"(median {facts['median']:g})."
    )


def _agreement(facts: Facts | None, *, beside_questions: bool) -> str:
    if facts:
        return _join(
            f"Krippendorff's alpha with the MASI distance is {_estimate(facts)}, over "
            f"{facts['answers']:,} accepted answers about {facts['units']:,} clips or tracks that "
            "have two or more.",
            "That leaves out answers to questions, each of which has its own." * beside_questions,
        )
    if beside_questions:
        return ""
    return "Agreement cannot be measured: it takes clips with answers from two named listeners."


def _estimate(alpha: Facts | None) -> str:
    if not alpha:
        return ""
    if alpha["low"] is None:
        return f"{alpha['alpha']:.3f}"
    return f"{alpha['alpha']:.3f} (95% interval {alpha['low']:.3f} to {alpha['high']:.3f})"


def _inference(facts: Facts) -> str:
    if not facts.get("model"):
        return _join("There are no inferred labels.", facts.get("reason", ""))
    line = (
        f"{facts['expert_labels']:,} expert labels from that split calibrate the probabilities."
        if facts.get("expert_labels")
        else "No expert labels calibrate that line. It assumes that listeners often miss a tag and "
        "seldom invent one."
    )
    return (
        f"A model (“{facts['model']}”) inferred labels for {facts['tags']} tags. It was "
        "fitted on the training split alone, and saw no tag of any other clip. A label is 1 from a "
        f"probability of a half, or for the likeliest option of a choice. {line}"
    )


def datasheet(contents: Contents, facts: Facts, checksums: Mapping[str, str]) -> str:
    """The datasheet, in Markdown."""
    said, options = Statements(contents, facts), contents.options
    counts = [(name.replace("_", " ").capitalize(), n) for name, n in facts["counts"].items()]
    by_tag = (facts["agreement"] or {}).get("tags", [])[:30]
    parts = [
        f"# {_text(contents.collection)}, release {contents.name}",
        _text(said.description),
        f"Made with Earmark on {contents.date}. Cite as: {_text(said.citation)}",
        "## Licences",
        _table(
            ["Part", "Licence"],
            [
                ("Tags and tables", options.license or "Not stated"),
                (
                    "Audio",
                    options.audio_license or ("Not stated" if options.audio else "Not included"),
                ),
            ],
        ),
        "## Composition",
        _table(["What", "Count"], counts),
        _text(_join(said.per_item, said.listeners, said.missing)),
        *_questions(contents, facts),
        "## Collection and pay",
        _text(said.collection),
        *(
            f"### Instructions of “{_text(c['name'])}”\n\n> {_text(c['instructions'])}\n\n"
            + _text(c["task"])
            for c in facts["campaigns"]
        ),
        *(_audit(c) for c in facts["campaigns"] if c["audit"]),
        "## Exclusions",
        _join(
            said.exclusions, "One answer may count for several rules." * bool(facts["exclusions"])
        ),
        _table(
            ["Rule", "Meaning", "Rejected answers"],
            [(rule, _REASONS.get(rule, ""), n) for rule, n in facts["exclusions"].items()],
        ),
        *(_text(_policy(policy)) for policy in facts["policies"]),
        "## Agreement",
        _join(
            said.tag_agreement,
            "1 is perfect agreement and 0 is chance. Intervals come from resampling tracks. A "
            "single tag's alpha compares whether answers have it." * bool(facts["agreement"]),
        ),
        _table(["Tag", "Uses", "Alpha"], [(t["tag"], t["uses"], _estimate(t)) for t in by_tag]),
        *_agreement_by_question(facts["questions"]),
        "## Processing",
        said.tidying,
        said.splits,
        _table(
            ["Split", "Clips", "Tracks", "Artists", "Triples", "Tags"],
            [(name, *split.values()) for name, split in facts["splits"].items()],
        ),
        _text(said.inference),
        "## Uses, limits and privacy",
        *(said.uses, said.biases, said.limitations, said.privacy, said.maintenance),
        "## Files",
        "Each table is in `csv/` and in `parquet/`. In CSV, text that a spreadsheet would run as a "
        "formula has an apostrophe in front; Parquet holds it unchanged. `croissant.json` and "
        "`release.json` describe the release to programs.",
        *(
            f"### {table.name}\n\n{table.meaning} {facts['rows'][table.name]:,} rows.\n\n"
            + _table(["Column", "Meaning"], [(c.name, c.meaning) for c in table.columns])
            for table in tables_of(contents)
        ),
        "## Checksums",
        "SHA-256 of the tables. `sha256sum -c SHA256SUMS` checks every file.",
        "```\n" + "".join(f"{digest}  {name}\n" for name, digest in checksums.items()) + "```",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _questions(contents: Contents, facts: Facts) -> Iterator[str]:
    if not facts["questions"]:
        return
    yield "## Questions"
    yield "`questions.json` has their settings, and `release.json` each task's own wording."
    columns = question_columns(contents)
    for question, figure in zip(contents.questions.values(), facts["questions"], strict=True):
        column = columns[question.key]
        yield f"### {_text(figure['key'])}"
        yield f"> {_text(figure['prompt'])}" * (figure["prompt"] != figure["key"])
        yield _join(
            f"Kind: {question.meaning}. Accepted answers: {figure['answers']:,}.",
            "" if figure["mean"] is None else f"Their mean is {figure['mean']:.3f}.",
            f"Its Hugging Face column is “{_text(column)}”." * (column != question.key),
        )
        by_tag = any(bar["agreement"] for bar in figure["bars"])
        yield _table(
            ["Response", "Answers", "Of", *["Alpha"] * by_tag],
            [
                (bar["label"], bar["times"], bar["of"], *[_estimate(bar["agreement"])] * by_tag)
                for bar in figure["bars"]
            ],
        )


def _agreement_by_question(questions: Sequence[Facts]) -> Iterator[str]:
    if not questions:
        return
    yield (
        "Each question has a Krippendorff's alpha of its own, over the clips or whole tracks that "
        "two or more listeners answered. 1 is perfect agreement and 0 is chance. Intervals come "
        "from resampling tracks. An unsure counts as no answer. An alpha that pools several tags "
        "also counts agreement on which are common, so read it beside those of the single tags."
    )
    yield _table(
        ["Question", "Level", "Clips", "Answers", "Alpha"],
        [
            (each["key"], found["method"], found["units"], found["answers"], _estimate(found))
            if (found := each["agreement"])
            else (each["key"], "", "", "", "Not measured")
            for each in questions
        ],
    )


def _text(text: str) -> str:
    """People's words on one line, with nothing that Markdown would act on."""
    return re.sub(r"([\\`*<>\[\]|]|^#|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    body = [
        [f"{cell:,}" if isinstance(cell, int) else _text(str(cell)) for cell in r] for r in rows
    ]
    lines = [header, ["---"] * len(header), *body] if body else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _audit(campaign: dict[str, Any]) -> str:
    rows = [
        (r["tag"], r["judged"], f"{r['precision']:.2f}", f"{r['low']:.2f} to {r['high']:.2f}")
        for r in campaign["audit"]
    ]
    return (
        f"### Precision of {_text(campaign['checked_model'])}, by “{_text(campaign['name'])}”\n\n"
        "The share of a random sample of each tag's clips that most listeners confirmed. It is "
        "for the labels as they stood before this audit.\n\n"
        + _table(["Tag", "Clips", "Precision", "95% interval"], rows)
    )
