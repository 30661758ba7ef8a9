"""A collection's own lines for the thesaurus."""

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import Collection, User
from annotation.models.tags import ThesaurusLines
from annotation.text import counted
from annotation.text.thesaurus import MAX_LENGTH, Thesaurus, read_lines, thesaurus_with
from jobs.errors import InputError


def own_lines(collection: Collection) -> str:
    row = ThesaurusLines.objects.filter(collection=collection).first()
    if row and row.format != ThesaurusLines.FORMAT:
        raise InputError(f"This thesaurus has format {row.format}; upgrade Earmark to read it.")
    return row.text if row else ""


def thesaurus_of(collection: Collection) -> Thesaurus:
    return thesaurus_with(own_lines(collection), collection.keyer)


def set_thesaurus(collection: Collection, text: str, *, by: User | None) -> str:
    """Replace the collection's own lines, and say how many there now are."""
    text = "\n".join(text.replace("\0", "").splitlines()).rstrip()
    if len(text) > MAX_LENGTH:
        raise InputError(f"A thesaurus takes at most {MAX_LENGTH:,} characters.")
    said = f"The thesaurus has {counted(len(list(read_lines(text))), 'line')} of your own."
    with locked(collection.pk):
        values = {"text": text, "format": ThesaurusLines.FORMAT}
        ThesaurusLines.objects.update_or_create(collection=collection, defaults=values)
        record_decision(collection, "changed thesaurus", "", by=by)
    return said
