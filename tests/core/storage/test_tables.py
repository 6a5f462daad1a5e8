import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchlens.core.base.table import guarded, unguarded
from patchlens.core.storage.tables import save_table, write_table

TEXT = st.text("'=+-@\t\r\n ,\"1.aé", max_size=6)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+2", "@SUM(A1)", "\tx", "\rx", " =1", "-1\n=2"])
def test_a_formula_stays_text(text):
    assert guarded(text) == "'" + text


@pytest.mark.parametrize("text", ["a=b", "'tis", "", "-1", "+1", "-0.5"])
def test_other_text_is_left_alone(text):
    assert guarded(text) == unguarded(text) == text


@given(st.lists(st.lists(TEXT, min_size=2, max_size=2), min_size=1))
def test_any_text_comes_back(rows):
    write_table(stream := io.StringIO(), rows[0], rows[1:])
    read = csv.reader(io.StringIO(stream.getvalue(), newline=""))
    assert [[unguarded(cell) for cell in row] for row in read] == rows


def test_a_saved_table_is_utf8_with_numbers_unguarded(tmp_path):
    save_table(tmp_path / "t.csv", ["name", "score"], [["=é", -1e-7], ["\udcff", 2]])
    assert (tmp_path / "t.csv").read_bytes().decode() == "name,score\n'=é,-1e-07\n\\udcff,2\n"
