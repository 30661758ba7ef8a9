"""The four rules that judge all of a listener's answers together (Mandel et al., 2.1)."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from annotation.rules._finding import Finding, percent
from annotation.rules._policy import Policy, exact
from annotation.text import counted


@dataclass
class Tally:
    """All that the listener rules need to know, so that no history is read again.

    `failed` counts the answers that an answer rule rejected, and `tag_counts` the answers in which
    each canonical tag stands. Rejected answers are counted like any other. `wordless` answers had
    no typed tags to give, so the word rules leave them out.
    """

    answers: int = 0
    failed: int = 0
    tag_counts: dict[str, int] = field(default_factory=dict)
    wordless: int = 0

    @property
    def typed(self) -> int:
        return self.answers - self.wordless

    def add(self, tags: Iterable[str] | None, failed: bool) -> None:
        """Count one answer, given its canonical tags, or None if it is wordless."""
        self.wordless += tags is None
        self.answers += 1
        self.failed += bool(failed)
        for tag in dict.fromkeys(filter(None, tags or ())):
            self.tag_counts[tag] = self.tag_counts.get(tag, 0) + 1


def judge_listener(tally: Tally, policy: Policy) -> list[Finding]:
    """Every listener rule that fires. None does before `policy.min_answers` answers."""
    if tally.answers < policy.min_answers:
        return []
    by_words = [_small_vocabulary, _repeated_tags, _stop_words]
    rules = [*by_words * (tally.typed >= policy.min_answers), _mostly_rejected]
    findings = (rule(tally, policy) for rule in rules)
    return [finding for finding in findings if finding and policy.applies(finding.rule)]


def _small_vocabulary(tally: Tally, policy: Policy) -> Finding | None:
    distinct = len(tally.tag_counts)
    if distinct >= exact(policy.min_tags_per_answer) * tally.typed:
        return None
    return Finding(
        "small_vocabulary",
        f"{counted(tally.typed, 'answer')} used only {counted(distinct, 'different tag')}; "
        f"we expect at least {policy.min_tags_per_answer:g} for each answer.",
        {
            "tags": distinct,
            "answers": tally.typed,
            "min_tags_per_answer": policy.min_tags_per_answer,
        },
    )


def _repeated_tags(tally: Tally, policy: Policy) -> Finding | None:
    most = int(exact(policy.repeated_tag_share) * tally.typed)
    repeated = len([count for count in tally.tag_counts.values() if count > most])
    if repeated < policy.repeated_tag_count:
        return None
    return Finding(
        "repeated_tags",
        f"{counted(repeated, 'tag')} stood in more than {percent(policy.repeated_tag_share)} "
        f"of {counted(tally.typed, 'answer')}; at most {policy.repeated_tag_count - 1} may.",
        {
            "repeated": repeated,
            "answers": tally.typed,
            "repeated_tag_count": policy.repeated_tag_count,
            "repeated_tag_share": policy.repeated_tag_share,
        },
    )


def _stop_words(tally: Tally, policy: Policy) -> Finding | None:
    counts = tally.tag_counts
    uses = sum(counts.values())
    stop_uses = sum(counts[tag] for tag in policy.stop_keys if tag in counts)
    if stop_uses <= exact(policy.max_stop_share) * uses:
        return None
    return Finding.of(
        "stop_words", stop_uses=stop_uses, uses=uses, max_stop_share=policy.max_stop_share
    )


def _mostly_rejected(tally: Tally, policy: Policy) -> Finding | None:
    if not tally.failed or tally.failed < exact(policy.rejected_share) * tally.answers:
        return None
    return Finding.of(
        "mostly_rejected",
        failed=tally.failed,
        answers=tally.answers,
        rejected_share=policy.rejected_share,
    )
