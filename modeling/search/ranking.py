"""Finding clips by a description, or by their likeness to others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annotation.models import Collection, Triple
from annotation.vocabulary.census import TIMES_GIVEN
from annotation.vocabulary.identity import TagName, find_tags
from jobs.errors import InputError
from modeling.data.columns import find_rows, read_ids
from modeling.data.corrections import Corrections
from modeling.models.search import SoundSearch
from modeling.numerics.starter import FOLDED
from modeling.search.by_sound import chances, sound_search_of
from modeling.search.index import Index, load_index
from modeling.search.likeness import embedding_index, sound_index
from modeling.search.limits import Limits
from modeling.search.query import Query, Term, suggest
from modeling.search.understanding import understand
from modeling.tracks.descriptions import summarise
from modeling.training.actions import active_and_starter
from modeling.training.scores import model_tags, unheard_columns

__all__ = ["Results", "Searcher"]

MAX_RESULTS = 200
# A clip's score is the chance that, of this many listeners, somebody gives each wanted tag and
# nobody gives an unwanted one.
_LISTENERS = 5
_SUMMARISED = 20
_SUGGESTED_FROM = 500


@dataclass(frozen=True)
class Results:
    """The best clips first, with a summary in tags of those at the top."""

    clip_ids: list[int]
    scores: list[float]
    summary: list[dict[str, object]]


class UnheardError(InputError):
    """The clips have audio, but nothing has listened to it yet."""


class Searcher:
    """Searches a collection by its active model, its listeners' tags and the starter's.

    `starter_tags` are those of the starter that no model has learned to hear here.
    """

    def __init__(self, collection: Collection, *, limits: Limits | None = None) -> None:
        self.collection, self.limits = collection, limits or Limits()
        model, self.starter = active_and_starter(collection)
        self.model = model if model and model.tags else None  # It may have scales only.
        self.tags = model_tags(self.model)
        self.index = load_index(collection, self.model)
        self.learned = bool(self.model and not self.model.is_starter)
        self._starters = self.tags if self.starter == self.model else model_tags(self.starter)
        if self.model and self.learned and self.starter:
            deaf, heard = unheard_columns(self.model), {tag.key for tag in self._starters}
            self.tags[:] = [t for t in self.tags if not (t.column in deaf and t.key in heard)]
        taken = {tag.key for tag in self.tags if self.learned}
        self.starter_tags = {tag.key: tag for tag in self._starters if tag.key not in taken}

    @cached_property
    def _starter_index(self) -> Index:
        if self.starter == self.model:
            return self.index
        index = load_index(self.collection, self.starter)
        if not np.array_equal(index.clip_ids, self.index.clip_ids):  # They changed in between.
            rows = find_rows(index.clip_ids, self.index.clip_ids)
            scored = index.scored[rows] & (rows >= 0)
            scores = index.scores[rows] * scored[:, None]
            return Index(self.index.clip_ids, self.index.track_ids, scores, scored)
        return index

    @cached_property
    def sound_search(self) -> SoundSearch | None:
        return sound_search_of(self.collection)

    @cached_property
    def _embeddings(self) -> Index:
        assert self.sound_search
        return embedding_index(self.collection, self.index, self.sound_search.group)

    def unheard_clips(self) -> int:
        """How many have audio that search by sound has not listened to."""
        (playable,) = read_ids(self.collection.clips.playable(), ["pk"])
        return int((np.isin(self.index.clip_ids, playable) & ~self._embeddings.scored).sum())

    def starter_scores(self, clip_ids: Sequence[int]) -> np.ndarray:
        """(clips, the starter's columns) Before any correction."""
        if not self.starter:
            return np.empty((len(clip_ids), 0))
        rows = np.searchsorted(self.index.clip_ids, clip_ids)
        return self._starters.join(self._starter_index.scores[rows])

    @cached_property
    def corrections(self) -> Corrections:
        return Corrections(self.collection, self.tags, beside=self._starters)

    def scores(self, clip_ids: Sequence[int] | np.ndarray) -> np.ndarray:
        """(clips, tags) The inferred shares as they are shown, for clips that the index has."""
        rows = np.searchsorted(self.index.clip_ids, clip_ids)
        return self.corrections.apply(clip_ids, self.tags.join(self.index.scores[rows]))

    def understand(self, text: str) -> Query:
        """Match words to tags, and the rest through the thesaurus, to names, or to the sound."""
        return understand(text, self.collection, self._look_up, lambda: bool(self.sound_search))

    def _look_up(self, phrases: set[str]) -> dict[str, Term]:
        """Among the model's tags, and every typed form of the collection's."""
        keyer = self.collection.keyer
        terms = [
            Term(tag.label, tag.key, tag.column, tag.tag_id) for tag in self.tags if self.learned
        ]
        terms += [Term(tag.label, tag.key, None, tag.tag_id) for tag in self.starter_tags.values()]
        modelled = {term.tag_id: term for term in terms}
        # These reach a tag that only the model has, and one from a fixed list in another form.
        loosely = {
            key: term for term in terms[::-1] for key in (keyer.canonical(term.label), term.key)
        }
        for tag_name, labels in FOLDED.items() if self.starter else ():
            if folded := loosely.get(keyer.canonical(tag_name)):
                loosely = dict.fromkeys(map(keyer.canonical, labels), folded) | loosely
        found = find_tags(self.collection, map(TagName, phrases))
        vocabulary = {}
        for phrase in phrases:
            if (tag := found.get(TagName(phrase))) is None:
                term = loosely.get(phrase) or loosely.get(keyer.canonical(phrase))
            elif tag.in_use and not tag.hidden:
                term = modelled.get(tag.tag_id) or Term(tag.label, tag.key, None, tag.tag_id)
            else:
                term = modelled.get(tag.tag_id)
            if term:
                vocabulary[phrase] = term
        return vocabulary

    def suggestions(self, query: Query) -> dict[str, list[str]]:
        """Near tags for each word that was not understood, or may be a slip for one."""
        words = query.unknown + [word for word, _ in query.rest if " " not in word and query.sounds]
        labels = self.common_tags(_SUGGESTED_FROM) if words else []
        near = {word: suggest(word, labels, keyer=self.collection.keyer) for word in words}
        return {word: tags for word, tags in near.items() if tags or word in query.unknown}

    def common_tags(self, limit: int) -> list[str]:
        """The model's, or else the listeners', and then the starter's."""
        starters = (tag.label for tag in self.starter_tags.values())
        return list(dict.fromkeys([*self.own_tags(limit), *starters]))[:limit]

    def own_tags(self, limit: int) -> list[str]:
        if self.learned:
            return [tag.label for tag in self.tags[:limit]]
        spellings = self.collection.spellings.filter(tag__hidden=False, uses__gt=0)
        labels = spellings.order_by("-uses", "pk").values_list("tag__label", flat=True)
        return list(dict.fromkeys(labels[:limit]))

    def by_description(self, query: Query, *, every_clip: bool = False) -> Results:
        """Clips that have more than the average of some wanted tag; a track's best, or all."""
        size = len(self.index.clip_ids)
        chance = np.ones(size)
        parts = [(np.max([*map(self._shares, group)], axis=0), True) for group in query.demands]
        parts += [(self._shares(term), False) for term in query.unwanted]
        for name, wanted in query.names:
            parts.append((1.0 * np.isin(self.index.track_ids, list(name.track_ids)), wanted))
        wants = [wanted for _, wanted in [*parts, *query.sounds]]
        asks = bool(wants) or (bool(self.limits) and not query.unknown)
        eligible = np.full(size, asks and not any(wants))
        for shares, wanted in parts:
            # The floor lets a clip that lacks one tag still be ranked by the others.
            nobody = np.clip((1 - shares) ** _LISTENERS, 1e-4, 1 - 1e-3)
            chance *= 1 - nobody if wanted else nobody
            if wanted and size:
                eligible |= (shares > 0) & (shares >= shares.mean() - 1e-6)
        for words, wanted in query.sounds:
            assert self.sound_search
            fit, near = chances(self.sound_search, self._embeddings, words)
            chance *= fit if wanted else 1 - fit
            eligible |= near & wanted
        for name, wanted in query.names:
            eligible &= wanted or ~np.isin(self.index.track_ids, list(name.track_ids))
        return self._best(chance, eligible, every_clip=every_clip)

    def like(self, clip_ids: Sequence[int], *, every_clip: bool = False) -> Results:
        """Clips of other tracks that are closest to `clip_ids` in inferred tags, or in sound."""
        for index in self._likenesses():
            if len(rows := np.flatnonzero(np.isin(index.clip_ids, clip_ids) & index.scored)):
                break
        else:
            if self.collection.clips.playable().filter(pk__in=clip_ids).exists():
                raise UnheardError("“More like this” needs Earmark to listen to the clips first.")
            raise InputError("“More like this” needs a model that has scored it. Train one first.")
        own_tracks = index.track_ids[rows]
        eligible = index.scored & ~np.isin(index.track_ids, own_tracks[own_tracks >= 0])
        eligible[rows] = False
        similarity = index.similarity(rows)
        return self._best(similarity, eligible & (similarity > 0), every_clip=every_clip)

    def _likenesses(self) -> Iterator[Index]:
        """The best first. A model that cannot hear knows nothing of a clip without answers."""
        if self.starter and not (self.model and self.model.signature):
            yield self._starter_index
        yield self.index
        if self.sound_search:
            yield self._embeddings
        yield sound_index(self.collection, self.index)

    def summary(self, clip_ids: Sequence[int]) -> list[dict[str, object]]:
        rows = np.isin(self.index.clip_ids, clip_ids) & self.index.scored
        scores = self.scores(self.index.clip_ids[rows])
        self.corrections.apply_to_tracks(self.index.track_ids[rows], scores)
        return summarise(self.tags, scores)

    def _shares(self, term: Term) -> np.ndarray:
        """(clips,) The share of listeners who would give the tag. Staff have the last word."""
        if term.column is None:
            shares = self._given(term) if term.tag_id else np.zeros(len(self.index.clip_ids))
            if tag := self.starter_tags.get(term.key):
                heard = self._starters.scores_of(tag.column, self._starter_index.scores)
                shares = np.maximum(shares, heard)
        else:
            shares = self.tags.scores_of(term.column, self.index.scores).astype(float)
        ruled = {
            clip: fits for (clip, key), fits in self.corrections.fits.items() if key == term.key
        }
        rows = find_rows(self.index.clip_ids, np.array(list(ruled), int))
        shares[rows[rows >= 0]] = np.array(list(ruled.values()), float)[rows >= 0]
        return shares

    def _given(self, term: Term) -> np.ndarray:
        """For a tag that the model lacks, a share that rises with the answers that gave it."""
        triples = Triple.objects.filter(
            spelling__tag=term.tag_id, answer__in=self.collection.answers.accepted()
        )
        given = triples.values("answer__clip", "answer__track").annotate(n=TIMES_GIVEN)
        clips, tracks, counts = read_ids(given, ["answer__clip", "answer__track", "n"])
        votes = np.zeros(len(self.index.clip_ids))
        for given_to, owners in [(clips, self.index.clip_ids), (tracks, self.index.track_ids)]:
            ids, which = np.unique(given_to[given_to >= 0], return_inverse=True)
            votes += np.append(np.bincount(which, counts[given_to >= 0]), 0)[find_rows(ids, owners)]
        return votes / (votes + 3)

    def _best(self, scores: np.ndarray, eligible: np.ndarray, *, every_clip: bool) -> Results:
        if self.limits:
            (within,) = read_ids(self.limits.tracks(self.collection), ["pk"])
            eligible = eligible & np.isin(self.index.track_ids, within)
        rows = np.flatnonzero(eligible)
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        if not every_clip:
            tracks = self.index.track_ids[rows]
            _, firsts = np.unique(np.where(tracks >= 0, tracks, -1 - rows), return_index=True)
            rows = rows[np.sort(firsts)]
        clip_ids = self.index.clip_ids[rows[:MAX_RESULTS]].tolist()
        summary = self.summary(clip_ids[:_SUMMARISED])
        return Results(clip_ids, scores[rows[:MAX_RESULTS]].tolist(), summary)
