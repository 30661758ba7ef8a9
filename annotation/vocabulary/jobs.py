"""The job that suggests merges. It imports SciPy, so pages do not import it."""

from itertools import chain
from typing import Any

import numpy as np
from django.db.models import Sum
from django.urls import reverse
from scipy import sparse

from annotation.locking import locked
from annotation.models import Collection, MergeSuggestion, Triple
from annotation.vocabulary._lookalikes import find_lookalikes
from annotation.vocabulary.thesaurus import thesaurus_of
from jobs.portable import Bytewise
from jobs.progress import Progress

_MOST_TAGS = 50_000
_MOST_SUGGESTIONS = 2000


def suggest_merges(progress: Progress, *, collection_id: int) -> dict[str, Any]:
    """Replace the open suggestions. A pair that a person dismissed stays dismissed."""
    collection = Collection.objects.get(pk=collection_id)
    progress(0, 3, "Reading the tags")
    shown = collection.tags.filter(hidden=False).annotate(n=Sum("spellings__uses")).filter(n__gt=0)
    tags = list(shown.order_by("-n", Bytewise("label")).values_list("pk", "label")[:_MOST_TAGS])
    uses = _uses(collection, [pk for pk, _ in tags])
    progress(1, 3, "Comparing them")
    labels, thesaurus = [label for _, label in tags], thesaurus_of(collection)
    found = find_lookalikes(labels, *uses, keyer=collection.keyer, thesaurus=thesaurus)
    progress(2, 3, "Storing the suggestions")
    with locked(collection.pk):
        stored = MergeSuggestion.objects.filter(source__collection=collection)
        stored.filter(dismissed=False).delete()
        dismissed = {frozenset(pair) for pair in stored.values_list("source", "target")}
        pairs = [(tags[source][0], tags[target][0], reason) for source, target, reason in found]
        made = MergeSuggestion.objects.bulk_create(
            MergeSuggestion(source_id=source, target_id=target, reason=reason, rank=rank)
            for rank, (source, target, reason) in enumerate(pairs[:_MOST_SUGGESTIONS])
            if {source, target} not in dismissed
        )
    return {
        "summary": f"Merges suggested: {len(made):,}.",
        "url": reverse("merge-suggestions", args=[collection.slug]),
    }


def _uses(
    collection: Collection, tag_ids: list[int]
) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """The accepted answers as (answers, tags), each one's clip or else track, and its listener."""
    column = {pk: number for number, pk in enumerate(tag_ids)}
    rows = Triple.objects.filter(answer__in=collection.answers.accepted()).values_list(
        "spelling__tag", "answer", "answer__clip", "answer__track", "answer__listener"
    )
    cells = (
        (column[tag], answer, clip or -track, listener or 0)
        for tag, answer, clip, track, listener in rows.iterator(10_000)
        if tag in column
    )
    tags, answers, *groups = np.fromiter(chain.from_iterable(cells), np.int64).reshape(-1, 4).T
    _, firsts, row = np.unique(answers, return_index=True, return_inverse=True)
    matrix = sparse.csr_array((np.ones(len(row)), (row, tags)), shape=(len(firsts), len(tag_ids)))
    clips, listeners = (np.unique(ids[firsts], return_inverse=True)[1] for ids in groups)
    return matrix, clips, listeners
