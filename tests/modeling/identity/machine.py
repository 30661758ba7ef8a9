"""An owner imports, tidies, trains and corrects in any order, and reads everything after each."""

import io
import re
from collections import Counter, defaultdict
from contextlib import ExitStack
from html import unescape

from django.db import transaction
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from annotation.collections import create_collection
from annotation.exporting import export_responses
from annotation.importing import undo_import
from annotation.models import Role, Spelling
from dashboard.releases._snapshot import read_contents
from dashboard.releases.options import ReleaseOptions
from jobs.scratch import scratch_folder
from modeling.training.actions import active_model, start_refresh, start_training
from tests.annotation.importing.helpers import exported_text, load
from tests.browsing import Member
from tests.factories import make_clips
from tests.modeling.identity import pages
from tests.modeling.identity.pages import url

WORDS = ["drums", "drumming", "Drum", "piano", "pianos", "keys", "Steinway"]
_WORD, _WHICH = st.sampled_from(WORDS), st.integers(0, 11)
_PLACES = ["t0-0", "t0-1", "t1-0", "t1-1", "t0", "t1"]
_ROWS = st.lists(st.tuples(st.sampled_from(_PLACES), _WORD), min_size=2, max_size=6, unique=True)
_FIRST = [*zip(_PLACES, WORDS, strict=False), ("t0-0", "Drum"), ("t1-1", "drums")]
_tagged = precondition(lambda self: self.imports)


class TagMachine(RuleBasedStateMachine):
    """It keeps its own record of what was imported, tidied and trained.

    From the database it takes only each typed form's tag, and it checks that as well.
    """

    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.stack.enter_context(transaction.atomic())
        self.stack.callback(transaction.set_rollback, True)
        self.collection = create_collection("Songs")
        self.clips = make_clips(self.collection, tracks=2, clips=2, audio=None)
        self.owner = Member(self.collection, Role.OWNER)
        self.imports = {}  # By batch: rows of user, place and typed form.
        self.tidied = {}  # By form: the tag and hiding that the changes in force gave it.
        self.learned = {}  # By a tag's commonest form: the clips that had it at training.
        self.users = self.steps = 0

    def teardown(self):
        self.stack.close()

    @initialize(trained=st.sampled_from([True, True, False]), tidied=st.booleans(), which=_WHICH)
    def begin(self, trained, tidied, which):
        """Hypothesis leaves some rules out of each run, so many start with every sort of change."""
        self.import_tags(_FIRST, pooled=False)
        if tidied:
            self.split(which)
        if trained:
            self.train()
        if tidied:
            self.rename(which, "Kit")
            self.merge(which + 1, 0)
            self.correct(which, untick=which, added="Kit")

    # Data

    @rule(rows=_ROWS, pooled=st.booleans())
    def import_tags(self, rows, pooled):
        self.users += 1
        # Pooled counts for a clip that has some already would amend those.
        pooled &= all(user for each in self.imports.values() for user, _, _ in each)
        user = "" if pooled else f"user{self.users}"
        lines = ["clip,track,tag" + ",user" * bool(user)]
        lines += [f"{at * ('-' in at)},{at[:2]},{word},{user}".rstrip(",") for at, word in rows]
        load(self.collection, "\n".join(lines))
        self.imports[self.collection.batches.latest("pk")] = [(user, *row) for row in rows]

    @_tagged
    @rule(again=st.booleans())
    def undo_import(self, again):
        batch, rows = self.imports.popitem()
        undo_import(batch)
        if again or not self.imports:
            self.import_tags([row[1:] for row in rows], pooled=False)

    # Tidying

    @rule(which=_WHICH, other=_WHICH)
    def merge(self, which, other):
        tag, target = self._tag(which), self._tag(which + 1 + other % 2)
        self._tidy(url("tag-change", tag.pk), action="merge", into=target.label)
        assert tag == target or not tag.spellings.exists()

    @rule(which=_WHICH)
    def split(self, which):
        forms = [s for s in self._spellings() if s.tag.spellings.count() > 1]
        if form := forms and forms[which % len(forms)]:
            self._tidy(url("tag-change", form.tag_id), action="split", spelling=form.pk)
            assert Spelling.objects.get(pk=form.pk).tag.spellings.count() == 1

    @rule(which=_WHICH, name=_WORD | st.sampled_from(["", "Kit"]))
    def rename(self, which, name):
        self._tidy(url("tag-change", self._tag(which).pk), action="rename", name=name)

    @rule(which=_WHICH)
    def hide_or_show(self, which):
        tag = self._tag(which)
        self._tidy(url("vocabulary-tidy"), action="show" if tag.hidden else "hide", tag=tag.pk)

    @rule(which=_WHICH)
    def undo(self, which):
        if changes := list(self.collection.tag_changes.filter(undone=False).order_by("-pk")):
            self._tidy(url("tag-change-undo", changes[which % min(len(changes), 2)].pk))

    # Models

    @rule(afresh=st.booleans())
    def train_or_rescore(self, afresh):
        if self._votes() and (afresh or not self.learned):
            self.train()
        elif self._votes() and not start_refresh(self.collection).error:
            now = self._scored()
            labels = {s.text: s.tag.label for s in self._spellings()}
            self.learned = {text: now.get(labels.get(text), set()) for text in self.learned}

    def train(self):
        assert not start_training(self.collection, model="none").error
        votes, refused = self._votes(), self._refused()
        assert self._scored() == {
            label: {clip for clip in clips if (clip, label) not in refused}
            for label, clips in votes.items()
        }
        forms = sorted(self._spellings(), key=lambda s: (-s.uses, s.text), reverse=True)
        commonest = {s.tag.label: s.text for s in forms}
        self.learned = {commonest[label]: set(clips) for label, clips in votes.items()}

    @rule(which=_WHICH, untick=st.none() | _WHICH, added=st.sampled_from(["", "Kit", *WORDS]))
    def correct(self, which, untick, added):
        if not (results := pages.search(self.owner, self._tag(which).label)[1]):
            return
        clip = next(each for each in self.clips if each.pk == list(results)[which % len(results)])
        result = results[clip.pk]
        ticks = pages.ticks(result)
        wrong = [] if untick is None else [list(ticks)[untick % len(ticks)]]
        for _ in range(2):
            if "is hidden" in pages.correct(self.owner, clip.pk, result, untick=wrong, added=added):
                return
        said = {tag: fits for (at, tag), fits in self._said().items() if at == clip.key}
        expected = ticks | dict.fromkeys(wrong, False)
        understood = pages.search(self.owner, added)[0] if added else []
        assert len(understood) == bool(added)
        # The answer's own forms can overtake a label, so count rather than name them.
        assert sum(said.values()) >= max(sum(expected.values()), len(understood))
        assert all(said[label] for label in understood)
        assert not any(said.get(label) for label in wrong if label not in understood)

    # What must hold

    @invariant()
    def everything_agrees(self):
        self.steps += 1
        self._check_vocabulary()
        rows, votes = self._exported(), self._votes()
        self._check_export(rows)
        self._check_counts(rows, votes)
        scored = self._scored() if self.learned else {}
        self._check_model(scored)
        # Pages are slow, so they take turns.
        clip = self.clips[self.steps % len(self.clips)]
        human, inferred = pages.given_on(self.owner, clip)
        assert human == {label: n[clip.key] for label, n in votes.items() if n[clip.key]}
        assert inferred <= {label for label, clips in scored.items() if clip.key in clips}
        for label in (sorted(votes) * 2)[self.steps % max(len(votes), 1) :][:2]:
            self._check_tag(label, rows, votes, scored)

    def _check_vocabulary(self):
        spellings = self._spellings()
        labels = {s.tag_id: s.tag.label for s in spellings}
        assert len(set(labels.values())) == len(labels), "Two tags look the same."
        for s in spellings:
            now = s.tag_id, s.tag.hidden
            assert self.tidied.get(s.text, now) == now, "A change in History no longer holds."
            assert s.uses == sum(triple.count for triple in s.triples.all())

    def _check_export(self, rows):
        tags = {s.text: s.tag for s in self._spellings()}
        expected = {
            (user, place, tags[word].label, "" if user else word)
            for each in self.imports.values()
            for user, place, word in each
            if not tags[word].hidden
        }
        staff = str(self.owner.user.pk)
        expected |= {(staff, *pair, "") for pair, fits in self._said().items() if fits}
        found = [
            (r["user"], r["clip"] or r["track"], r["tag"], "" if r["user"] else r["typed"])
            for r in rows
        ]
        assert sorted(found) == sorted(expected)

    def _check_counts(self, rows, votes):
        overview = self.owner.read(url("collection"))
        figures = pages.stats(overview)
        assert (figures["Tags given"], figures["Rejected answers"]) == (len(rows), 0), "Overview"
        shown = re.findall(r'<li class="tag">(.*?) <small>(\d+)', overview)
        assert {unescape(label): int(n) for label, n in shown} == Counter(r["tag"] for r in rows)
        with scratch_folder() as folder:
            released, _ = read_contents(
                self.collection, "1", ReleaseOptions(), folder=folder, scrub=lambda value: value
            )
            assert sum(len(shard.triples.answer) for shard in released.shards) == len(rows)

    def _check_model(self, scored):
        tags = {s.text: s.tag for s in self._spellings()}
        in_use = {s.tag_id for s in self._spellings() if s.uses}
        assert scored.keys() <= {tag.label for tag in tags.values() if not tag.hidden}
        refused = self._refused()
        for text, clips in self.learned.items():
            if (tag := tags.get(text)) and not tag.hidden and tag.pk in in_use:
                kept = {clip for clip in clips if (clip, tag.label) not in refused}
                assert kept <= scored.get(tag.label, {None}), "The model lost a tag."
        assert not [pair for pair in refused if pair[0] in scored.get(pair[1], ())], "Refused"

    def _check_tag(self, label, rows, votes, scored):
        tag = next(s.tag for s in self._spellings() if s.tag.label == label)
        own = [row for row in rows if row["tag"] == label]
        page = self.owner.read(url("tag", tag.pk))
        assert pages.stats(page) == {
            "Accepted uses": len(own),
            "Listeners": len({row["user"] for row in own} - {""}),
            "Clips": len(votes[label]),
        }
        examples = re.findall(r'class="num">(\d+)', page.partition("given most")[2])
        assert list(map(int, examples)) == sorted(votes[label].values(), reverse=True)

        understood, results = pages.search(self.owner, own[0]["typed"] if self.steps % 2 else label)
        assert understood == [label], "Search found another tag."
        said = self._said()
        likely = {clip for clip in scored.get(label, votes[label]) if said.get((clip, label), True)}
        likely |= {clip for (clip, tag), fits in said.items() if fits and tag == label}
        keys = {clip.pk: clip.key for clip in self.clips}
        assert {keys[pk] for pk in results} <= likely
        assert bool(results) == bool(likely)
        for pk, result in results.items():
            human, inferred = pages.chips(result)
            assert human == {name: n[keys[pk]] for name, n in votes.items() if n[keys[pk]]}
            ticked = {name for name, checked in pages.ticks(result).items() if checked}
            assert ticked == {name for name in {*human, *inferred} if said.get((keys[pk], name), 1)}

    # Reading

    def _spellings(self):
        return list(self.collection.spellings.select_related("tag").order_by("pk"))

    def _tag(self, which):
        tags = list(dict.fromkeys(s.tag for s in self._spellings() if s.uses))
        return tags[which % len(tags)]

    def _tidy(self, path, **form):
        assert self.owner.client.post(path, form).status_code == 302
        changes = self.collection.tag_changes.filter(undone=False)
        touched = {pk for change in changes for pk, *_ in change.before["tags"]}
        self.tidied = {
            s.text: (s.tag_id, s.tag.hidden) for s in self._spellings() if s.tag_id in touched
        }

    def _exported(self):
        return pages.table(exported_text(self.collection))

    def _votes(self):
        """By label and clip."""
        votes = defaultdict(Counter)
        for row in self._exported():
            votes[row["tag"]].update(
                [row["clip"]] if row["clip"] else [f"{row['track']}-{n}" for n in (0, 1)]
            )
        return dict(votes)

    def _said(self):
        """The owner's corrections, as they are exported."""
        file = io.StringIO()
        export_responses(self.collection, file, real_ids=True)
        rows = (row for row in pages.table(file.getvalue()) if row["question"] == "staff_check")
        return {(row["clip"], row["tag"]): row["value"] == "yes" for row in rows}

    def _refused(self):
        return {pair for pair, fits in self._said().items() if not fits}

    def _scored(self):
        """By label, the clips that the model's download gives any of it."""
        scored = defaultdict(set)
        votes = self._votes()
        for (clip, label), row in pages.scores(self.owner, active_model(self.collection)).items():
            scored[label].update([clip] * (float(row["score"]) > 0))
            assert int(row["votes"]) == votes.get(label, Counter())[clip]
        return dict(scored)
