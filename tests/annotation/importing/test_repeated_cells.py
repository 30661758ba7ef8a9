"""A table of triples is read by shortcuts, which must change nothing."""

from dataclasses import replace
from unittest.mock import patch

import pytest
from django.db import transaction
from hypothesis import example, given, settings
from hypothesis import strategies as st

from annotation.collections import create_collection
from annotation.models import Answer, Spelling
from annotation.tables import csv_bytes
from annotation.tables._tags import TagParser
from jobs.errors import InputError
from tests.annotation.importing.helpers import exported, exported_text, load

CELLS = {
    "user": ["ann", "ann", "bob", "", "#N/A"],
    "clip": ["a", "a", "b.mp3", "b", "", "1.2E+11"],
    "track": ["t", "t", "u", ""],
    "offset": ["", "", "1", "5", "x"],
    "tag": ["rock", "rock", "Rock", "jazz", ""],
    "typed": ["", "", "ROCK"],
    "count": ["1", "1", "3", "0", ""],
    "status": ["Approved", "Rejected"],
}


@st.composite
def tables(draw):
    place = draw(st.sampled_from([["clip"], ["track"], ["track", "offset"], list(CELLS)[1:4]]))
    more = draw(st.lists(st.sampled_from(["user", "typed", "count", "status"]), unique=True))
    header = [*place, "tag", *more]
    row = st.tuples(*(st.sampled_from(CELLS[name]) for name in header))
    rows = draw(st.lists(row, min_size=3, max_size=8))
    return csv_bytes(header, rows + draw(st.lists(st.sampled_from(rows), max_size=12))).decode()


def outcome(text):
    with transaction.atomic():
        collection = create_collection("Songs")
        try:
            result = replace(load(collection, text, skip_bad_rows=True), batch=None)
        except InputError as error:
            result = str(error)
        verdicts = list(Answer.objects.order_by("pk").values_list("accepted", "override"))
        uses = list(Spelling.objects.order_by("pk").values_list("text", "uses"))
        stored = result, exported_text(collection), verdicts, uses
        transaction.set_rollback(True)
    return stored


@pytest.mark.django_db
@settings(max_examples=30)
@given(tables())
@example("user,clip,tag,count\nann,a,x,\n,a,y,2\n,a,x,\n,a,x,2\n,a,x,2\nann,b,y,0\nann,b,y,0")
@example("user,track,offset,tag\n" + "ann,t,,x\nann,t,,x\nbob,t,,x\nann,t,5,x\n" * 5)
@example("user,clip,track,tag\nann,a,t,x\nann,a,t,x\nann,a,u,x\nann,a,u,x\nann,#N/A,t,x\nann,,,x")
def test_it_stores_and_says_what_parsing_every_row_would(text):
    with patch.object(TagParser, "parts", return_value=None):
        expected = outcome(text)
    assert outcome(text) == expected


def test_rows_keep_their_own_ids_across_many_statements(collection):
    rows = [(f"u{n % 7}", f"c{n}", f"x{n % 450}y") for n in range(1_100)]
    load(collection, csv_bytes(["user", "clip", "tag"], rows).decode())
    assert exported(collection, "user", "clip", "tag") == sorted(rows)
