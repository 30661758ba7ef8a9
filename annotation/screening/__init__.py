"""Recording answers, and deriving their verdicts from the rules and from people's decisions."""

from annotation.screening._crowd import (
    assess_listeners,
    reliabilities,
    store_predictions,
)
from annotation.screening._gold import set_gold, set_gold_answer
from annotation.screening._recording import (
    can_be_judged,
    create_rule_set,
    erase_answers,
    record_answer,
    recount_listeners,
)
from annotation.screening._reliability import store_reliabilities as store_reliabilities
from annotation.screening._rescreening import Screening, screen_answers, switched_policy
from annotation.screening._verdicts import (
    exclude_listener,
    findings_of,
    is_rejected,
    override_verdict,
    rejections_by_rule,
    trust_listener,
)
from annotation.screening._verdicts import is_accepted as is_accepted

__all__ = [
    "Screening",
    "assess_listeners",
    "can_be_judged",
    "create_rule_set",
    "erase_answers",
    "exclude_listener",
    "findings_of",
    "is_rejected",
    "override_verdict",
    "record_answer",
    "recount_listeners",
    "rejections_by_rule",
    "reliabilities",
    "screen_answers",
    "set_gold",
    "set_gold_answer",
    "store_predictions",
    "switched_policy",
    "trust_listener",
]
