import os

import numpy as np
import pytest

from tastebits.data.table import Table

TABLE = Table({"item": [7, "<b>\x1b[31m"], "score": np.float32([3.7, np.nan])})


def test_columns_rows_and_slices():
    assert (len(TABLE), TABLE.columns, TABLE["item"][0]) == (2, ["item", "score"], 7)
    assert TABLE[0] == {"item": 7, "score": 3.7}
    assert TABLE[1:].to_dict()["score"] == [None]
    assert Table.from_rows([{"a": 1}, {"b": 2}]).to_dict() == {"a": [1, None], "b": [None, 2]}


def test_users_text_steers_neither_a_terminal_nor_a_page():
    assert "\x1b" not in repr(TABLE)
    assert "a\u200cb" in repr(Table({"title": ["a\u200cb"]}))
    assert "<td>&lt;b&gt;" in TABLE._repr_html_()


def test_a_long_table_is_shown_in_part():
    assert repr(Table({"n": np.arange(5000)})).endswith("39\n... 5,000 rows in all")


def test_data_frames():
    table = Table({"item": ["x"], "score": [1.5]})
    assert (
        table.to_pandas().to_dict("list")
        == table.to_polars().to_dict(as_series=False)
        == table.to_dict()
    )


def test_long_text_is_wrapped_and_none_is_lost(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    shown = repr(Table({"item": [123456], "reason": ["[bold] :smile: " + "word " * 30]}))
    assert max(map(len, shown.splitlines())) <= 40
    assert shown.split() == ["item", "reason", "123456", "[bold]", ":smile:", *["word"] * 30]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_table_that_tells_of_users_is_saved_private(bit_model, split, tmp_path, name):
    def is_private(table):
        (tmp_path / name).unlink(missing_ok=True)
        table.save(tmp_path / name)
        return not (tmp_path / name).stat().st_mode & 0o077

    model, before = bit_model, os.umask(0o022)
    try:
        personal = [model.recommend(1), model.recommend_all(n=1), model.profile(1), model.bits()]
        personal += [model.audience(0), model.explain(1, 2), split[1], model.profile(1)[:1]]
        assert all(map(is_private, personal))
        assert not any(map(is_private, [model.weights(), model.tastes(), model.similar(1)]))
    finally:
        os.umask(before)


def test_a_wide_table_leaves_out_columns_and_breaks_no_number(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    table = Table({"title": ["A kite in a tree"], **{f"factor_{n}": [-0.1158] for n in range(5)}})
    assert repr(table).splitlines() == [
        "title       factor_0  factor_1  factor_2",
        "A kite in   -0.1158   -0.1158   -0.1158",
        "a tree",
        "... no room for factor_3, factor_4",
    ]
