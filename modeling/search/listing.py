"""Results as the rows that a page shows and a command prints."""

from collections.abc import Iterable, Sequence
from typing import Any

from modeling.search.query import Query
from modeling.search.ranking import Searcher
from modeling.tracks.descriptions import MIN_SCORE, count_votes
from modeling.training.scores import ModelTag

_INFERRED_SHOWN, _HUMAN_SHOWN, _STARTER_SHOWN = 6, 8, 3


def list_clips(
    searcher: Searcher, clip_ids: Sequence[int], *, query: Query | None = None
) -> list[dict[str, Any]]:
    """For each clip its human tags, its other inferred and starter ones, and those to rule on.

    The tags that `query` wants come first, and staff are asked about those that are shown, those
    that it names, and those that were refused before.
    """
    clips = searcher.collection.clips.select_related("track__artist").in_bulk(clip_ids)
    ids = [pk for pk in clip_ids if pk in clips]
    votes, corrections = count_votes(list(clips.values())), searcher.corrections
    query = query or Query()
    sought, rows = {term.label for term in query.wanted}, []
    tables = (searcher.scores(ids).tolist(), searcher.starter_scores(ids).tolist())
    for pk, scores, heard in zip(ids, *tables, strict=True):
        human = sorted(votes[pk], key=lambda vote: vote.label not in sought)
        given = {vote.tag_id for vote in human}
        said = {key: fits for (clip, key), fits in corrections.fits.items() if clip == pk}
        learned = searcher.tags if searcher.learned else ()
        likely = _likeliest(learned, scores, given, sought)[:_INFERRED_SHOWN]
        allowed = (tag for key, tag in searcher.starter_tags.items() if said.get(key, True))
        starters = _likeliest(allowed, heard, given, sought)
        del starters[_STARTER_SHOWN if likely else _INFERRED_SHOWN :]
        shown = {vote.key: vote.label for vote in human[:_HUMAN_SHOWN]}
        shown |= {tag.key: tag.label for tag in likely + starters}
        refused = {
            key: corrections.labels[key]
            for key, fits in said.items()
            if not fits and (pk, key) in corrections.corrected  # A task's noes may be hundreds.
        }
        offered = shown | {term.key: term.label for term in query.terms} | refused
        rows.append(
            {
                "clip": clips[pk],
                "human": human,
                "human_shown": human[:_HUMAN_SHOWN],
                "refused": refused,
                "inferred": [{"tag": tag.label, "score": scores[tag.column]} for tag in likely],
                "starter": [{"tag": tag.label, "score": heard[tag.column]} for tag in starters],
                "choices": [
                    {"key": key, "label": label, "fits": said.get(key, key in shown)}
                    for key, label in offered.items()
                ],
            }
        )
    return rows


def _likeliest(
    tags: Iterable[ModelTag], scores: list[float], given: set[int], sought: set[str]
) -> list[ModelTag]:
    likely = (tag for tag in tags if scores[tag.column] >= MIN_SCORE and tag.tag_id not in given)
    return sorted(likely, key=lambda tag: (tag.label not in sought, -scores[tag.column]))
