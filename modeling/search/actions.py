"""Staff confirm and correct a clip's tags, which counts as their answer, or drop in a new file."""

from collections.abc import Iterable, Mapping, Sequence
from uuid import uuid4

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import Answer, Clip, Collection, Response, Task, User
from annotation.questions import NO, UNSURE, YES, read_questions
from annotation.questions.actions import ensure_task
from annotation.vocabulary.identity import TagName, commonest_forms, find_tags
from jobs.actions import start_job
from jobs.errors import InputError
from jobs.models import Job
from modeling.data.corrections import Corrections
from modeling.models import TrainedModel
from modeling.numerics import STAFF_QUESTION
from modeling.tagging.actions import check_size, ensure_answer, store_triples
from modeling.training.actions import active_model, require_active_model
from modeling.training.scores import model_tags

__all__ = ["confirm_tags", "read_rulings"]

_QUESTIONS = [{"key": STAFF_QUESTION, "kind": "check", "prompt": "Does this tag fit?"}]
_RULE_SET = "Staff corrections"
_KEPT_FILES = 20
_MAX_MEGABYTES = 500


def confirm_tags(
    clip: Clip,
    *,
    confirmed: Sequence[tuple[str, str]],
    refused: Iterable[str] = (),
    added: str = "",
    by: User,
) -> Answer:
    """Record a member's answer: `confirmed` (key, label) pairs, and the tags typed in `added`.

    `refused` holds the keys of tags that do not fit. What the member said of this clip before
    stands unless they now say otherwise.
    """
    labels = {tag.key: tag.label for tag in model_tags(active_model(clip.collection))}
    fits = {TagName(labels.get(key, ""), key): False for key in refused}
    fits |= {TagName(label, key): True for key, label in confirmed}
    return correct_tags(clip, fits, added=added, by=by)


def correct_tags(
    clip: Clip, fits: Mapping[TagName, bool | None], *, added: str, by: User
) -> Answer:
    """Amend the member's one answer for the clip. It is made if they have none that counts.

    None takes back what they said of a tag.
    """
    with locked(clip.collection_id):
        collection, keyer = clip.collection, clip.collection.current_keyer()
        typed = [TagName(text) for text in keyer.split_tags(added) if keyer.canonical(text)]
        said = _as_typed_forms(collection, {**fits, **dict.fromkeys(typed, True)})
        answer = ensure_answer(clip, _task(collection), by=by, rules=_RULE_SET)
        if _amend(collection, answer, said):
            collection.touch()
            text = f"Answer {answer.pk}."
            record_decision(collection, "corrected tags", text, by=by, listener=answer.listener)
        return answer


def read_rulings(
    collection: Collection, *, keys: Sequence[str] | None = None, clips: Sequence[int] | None = None
) -> dict[tuple[int, str], bool]:
    """Whether the tag fits, by (clip ID, key). Where staff differ, the latest word stands."""
    fits = Corrections(collection, model_tags(active_model(collection)), clips).fits
    return {pair: fit for pair, fit in fits.items() if keys is None or pair[1] in keys}


def _as_typed_forms(collection: Collection, fits: Mapping[TagName, bool | None]) -> dict[str, str]:
    """Yes or no for each tag, under a text that will lead to it even if its name is undone."""
    texts = [text for name in fits for text in name]
    if not any(texts):
        raise InputError("Tick or type at least one tag.")
    check_size(len(fits), texts)
    found = find_tags(collection, fits)
    forms = commonest_forms({tag.tag_id for tag in found.values()})
    said = {}
    for name in sorted(
        filter(any, fits), key=lambda name: bool(fits[name])
    ):  # A yes replaces a no.
        tag, text = found.get(name), name.text or name.key
        if tag and tag.hidden and not name.key:
            raise InputError(f"“{tag.label}” is hidden. Show it again under Vocabulary first.")
        if tag and (name.key or tag.form != text):
            text = forms[tag.tag_id]
        said[tag.tag_id if tag else text] = text, {True: YES, False: NO, None: UNSURE}[fits[name]]
    return dict(said.values())


def _amend(collection: Collection, answer: Answer, said: dict[str, str]) -> bool:
    """Replace what the answer says of these tags, and return whether that changed it.

    The rows are always written afresh, since the latest are those that stand.
    """
    before = dict(answer.responses.values_list("tag", "text"))
    found = find_tags(collection, map(TagName, [*before, *said]))
    tag_of = {name.text: tag.tag_id for name, tag in found.items()}
    verdicts = {tag_of.get(text, text): value for text, value in said.items()}
    # The forms that it has stay, so that saving again changes no count.
    again = {text: verdicts[tag] for text in before if (tag := tag_of.get(text, text)) in verdicts}
    known = {tag_of.get(text, text) for text in again}
    said = again | {t: value for t, value in said.items() if tag_of.get(t, t) not in known}
    answer.responses.filter(tag__in=again).delete()
    Response.objects.bulk_create(
        Response(answer=answer, question=STAFF_QUESTION, tag=text, text=value)
        for text, value in said.items()
    )
    after = dict(answer.responses.values_list("tag", "text"))
    if after != before:
        store_triples(collection, answer, [text for text, value in after.items() if value == YES])
    return after != before


def _task(collection: Collection) -> Task:
    for task in collection.tasks.filter(rule_sets__name=_RULE_SET):
        if task.questions[0].key == STAFF_QUESTION:
            return task
    return ensure_task(collection, read_questions(_QUESTIONS))


def check_hears_audio(model: TrainedModel) -> None:
    if not model.hears_audio:
        source = "imported features" if model.signature else "answers alone"
        raise InputError(
            f"{model} learned from {source}, so it cannot hear a file. "
            "Train `auto` on a collection that has audio."
        )


def start_tagging_file(collection: Collection, upload: UploadedFile) -> Job:
    """Queue the description of an upload, and forget all but the latest few."""
    check_hears_audio(require_active_model(collection))
    if (upload.size or 0) > _MAX_MEGABYTES * 10**6:
        raise InputError(f"{upload.name} is over {_MAX_MEGABYTES} MB.")
    folder = f"tagged/{collection.pk}/{uuid4().hex}"
    tagged = collection.tagged_files.create(name=upload.name or "A file", folder=folder)
    default_storage.save(tagged.upload_path, upload)
    for old in collection.tagged_files.order_by("-pk")[_KEPT_FILES:]:
        old.delete()
    return start_job(
        "tag-file",
        title=f"Tag {tagged.name}",
        scope=collection.pk,
        file_id=tagged.pk,
    )
