import csv
import io
import tempfile
from pathlib import Path

from django.apps import apps

from annotation.exporting import export_responses, export_triples
from annotation.importing import Source, import_tables
from annotation.models import Collection
from annotation.questions.actions import answered_questions
from annotation.tables import ReadOptions


def load(collection, tags=None, *, clips=None, features=None, merges=None, encoding="", **options):
    """Import tables that are given as text."""
    texts = {"tags": tags, "clips": clips, "features": features, "merges": merges}
    with tempfile.TemporaryDirectory() as folder:
        sources = []
        for kind, text in texts.items():
            if text is not None:
                path = Path(folder, f"{kind}.csv")
                path.write_bytes(text.encode())
                sources.append(Source(path, kind, ReadOptions(encoding=encoding)))
        return import_tables(collection, sources, **options)


def exported_text(collection, *, real_ids=True):
    file = io.StringIO(newline="")
    export_triples(collection, file, real_ids=real_ids)
    return file.getvalue()


def exported(collection, *columns, real_ids=True):
    rows = csv.DictReader(io.StringIO(exported_text(collection, real_ids=real_ids), newline=""))
    return sorted(tuple(row[name] for name in columns or row) for row in rows)


def everything():
    """Every row that an import can touch."""
    return {
        model.__name__: list(model.objects.order_by("pk").values())
        for model in apps.get_app_config("annotation").get_models()
        if model.__name__ not in ("AuditEntry", "Collection")
    }


def responses_text(name="New"):
    file = io.StringIO(newline="")
    export_responses(Collection.objects.get(name=name), file, real_ids=True)
    return file.getvalue()


def responses(name="New"):
    """Each exported row as `user place question tag value start end`, less what is empty."""
    rows = csv.DictReader(io.StringIO(responses_text(name), newline=""))
    names = ("question", "tag", "value", "start", "end")
    cells = ([row["user"], row["clip"] or row["track"], *map(row.get, names)] for row in rows)
    return sorted(" ".join(filter(None, row)) for row in cells)


def kinds(name="New"):
    questions = answered_questions(Collection.objects.get(name=name))
    return {key: question.meaning for key, question in questions.items()}
