"""Every kind of source gives the same ratings."""

import gzip
import io
import json
import lzma
import shutil
import subprocess
import sys
import zipfile
from datetime import datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from tastebits.data.readers import archives, read_pairs, read_ratings
from tastebits.data.readers.options import MAX_COLUMNS, MAX_LINE_BYTES
from tastebits.data.table import Table
from tastebits.errors import InputError

COLUMNS = {
    "user": ["a", "b", "b"],
    "item": [7, 9, 7],
    "rating": [3.5, 4.0, 1.0],
    "time": [60, 0, 120],
}
ROWS = list(zip(*COLUMNS.values(), strict=True))
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
CSV = b"user,item,rating,time\na,7,3.5,60\nb,9,4,0\nb,7,1,120\n"


def columns(source, **options):
    return read_ratings(source, **options).rated().to_table().to_dict()


def zoned():
    times = pd.to_datetime(COLUMNS["time"], unit="s", utc=True).tz_convert("Asia/Tokyo")
    return pd.DataFrame(COLUMNS | {"time": times}).astype({"user": "category", "item": "Int64"})


@pytest.mark.parametrize(
    "make",
    [
        lambda: COLUMNS,
        lambda: ROWS,
        lambda: iter(ROWS),
        lambda: RECORDS,
        lambda: Table(COLUMNS),
        lambda: read_ratings(ROWS),
        lambda: np.array(ROWS, object),
        lambda: pd.DataFrame(ROWS),
        lambda: pd.DataFrame(COLUMNS, index=[9, 3, 5]),
        lambda: pd.DataFrame(COLUMNS).set_index(["user", "item"]),
        lambda: pd.DataFrame(COLUMNS).to_records(index=False),
        lambda: pd.DataFrame(COLUMNS).itertuples(),
        lambda: dict(pd.DataFrame(COLUMNS, index=[9, 3, 5]).items()),
        zoned,
        lambda: pl.from_pandas(zoned()),
        lambda: pl.LazyFrame(COLUMNS),
        lambda: pa.Table.from_pandas(zoned()),
        lambda: io.StringIO(CSV.decode()),
        lambda: io.BytesIO(CSV),
    ],
)
def test_tables_in_memory(make):
    assert columns(make()) == COLUMNS


@pytest.mark.parametrize(
    "frame", [pl.DataFrame, pa.table, lambda cells: pd.DataFrame(cells, dtype="Int64")]
)
def test_gaps_in_a_frame_cost_no_digits(frame):
    cells = {"user": [2**53 + 1, None], "item": [1, 2], "rating": [4, None]}
    assert columns(frame(cells))["user"] == [2**53 + 1]
    with pytest.raises(InputError, match="row 2: the user id is empty"):
        read_ratings(frame(cells | {"rating": [4, 5]}))


def test_the_users_arrays_are_never_changed():
    cells = {
        "user": np.int32([1, 1, 2]),
        "item": np.int32([1, 1, 1]),
        "rating": np.float32([1, 2, 3]),
    }
    assert columns(cells)["rating"] == [2, 3]
    assert cells["rating"].tolist() == [1, 2, 3]


def test_a_sparse_matrix_keeps_stored_zeros_and_sums_nothing():
    matrix = scipy.sparse.coo_array(([0, 2, 5], ([0, 4, 4], [1, 3, 3])))
    assert columns(matrix) == {"user": [0, 4], "item": [1, 3], "rating": [0, 5]}


def test_grids_on_request(write):
    expected = {"user": ["a", "a", "b"], "item": [7, 9, 9], "rating": [1, 0, 4]}
    path = write("Scores /  ,7,9 / a,1,0 / b,,4")
    frame = pd.DataFrame({7: [1, None], 9: [0, 4]}, index=["a", "b"])
    for grid in (
        path,
        frame,
        frame.reset_index(),
        pl.DataFrame({"who": ["a", "b"], "7": [1, None], "9": [0, 4]}),
    ):
        assert columns(grid, grid=True) == expected
    by_position = columns(np.array([[1, 0], [np.nan, 4]]), grid=True, unrated=0)
    assert by_position == {"user": [0, 1], "item": [0, 1], "rating": [1, 4]}
    with pytest.raises(InputError, match="item ids in its first row"):
        read_ratings(write("1,2,3 / 4,5,1"), grid=True)


def test_compressed_files_archives_and_folders(write, tmp_path):
    folder = write(CSV, "set/export.csv").parent
    write("About this data", "set/README.txt")
    packed = [
        shutil.make_archive(tmp_path / "set", kind, folder) for kind in ("zip", "tar", "gztar")
    ]
    for source in (
        folder,
        *packed,
        write(gzip.compress(CSV), "r.gz"),
        write(lzma.compress(CSV), "r.xz"),
    ):
        assert columns(source) == COLUMNS


def test_several_files_may_order_their_columns_differently(write):
    first, second = (
        write("user,item,rating,time / a,7,3.5,60"),
        write("time,rating,item,user / 0,4,9,b / 120,1,7,b", "s.csv"),
    )
    assert columns([first, second]) == COLUMNS
    with pytest.raises(InputError, match="only one has a header"):
        read_ratings([second, write("c,7,3.5,60", "bare.csv")])
    with pytest.raises(InputError, match="only one has ratings"):
        read_ratings([first, write("a,8", "clicks.csv")])
    with pytest.raises(InputError, match=r"which file .* clicks\.csv, r\.csv, s\.csv"):
        read_ratings(first.parent)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(gzip.compress(CSV))))
    )
    assert columns("-") == COLUMNS


def test_parquet_under_a_name_like_a_pattern(tmp_path):
    pd.DataFrame(COLUMNS).head(1).to_parquet(tmp_path / "r1.parquet")
    zoned().assign(rating=[Decimal("3.5"), Decimal(4), Decimal(1)]).to_parquet(
        tmp_path / "r[1].parquet"
    )
    assert columns(tmp_path / "r[1].parquet") == COLUMNS


def test_json(write):
    assert columns(write("\n".join(map(json.dumps, RECORDS)), "r.jsonl")) == COLUMNS
    assert columns(write(json.dumps(RECORDS, indent=1), "r.json")) == COLUMNS
    with pytest.raises(InputError, match="line 2: this is not JSON"):
        read_ratings(write(json.dumps(RECORDS[0]) + " / {", "r.jsonl"))


def test_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "r.xlsx"
    book.active.append(["Notes on the survey"])
    sheet = book.create_sheet("Spring")
    for row in (["Our ratings"], [], list(COLUMNS)):
        sheet.append(row)
    for *row, seconds in ROWS:
        sheet.append([*row, datetime(1970, 1, 1, 0, seconds // 60)])
    book.save(path)
    assert columns(path) == COLUMNS
    book.copy_worksheet(sheet)["C5"] = "good"
    book.save(path)
    with pytest.raises(InputError, match=r"Spring, Spring Copy; pick one with `sheet="):
        read_ratings(path)
    with pytest.raises(InputError, match=r"Spring Copy\), row 5: the rating 'good'"):
        read_ratings(path, sheet="spring copy")


def test_pairs_keep_order_and_repeats_and_ignore_ratings(write):
    for text in ("b,x,1 / a,y,500 / b,x,?", "item,rating,score,user / x,?,1,b / y,,1,a / x,1,1,b"):
        pairs = read_pairs(write(text))
        assert pairs.users.values[pairs.user_index].tolist() == ["b", "a", "b"]
        assert pairs.items.values[pairs.item_index].tolist() == ["x", "y", "x"]
        assert pairs.times is None
    for text in ("a,x,1970-01-02", "a,x,4,86400", "date,user,item / 1970-01-02,a,x"):
        assert read_pairs(write(text)).times.tolist() == [86_400]
    assert len(read_pairs(write("user,item"))) == 0


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "r.csv", "is empty"),
        (b"user,item,rating\n", "r.csv", "holds no ratings"),
        (gzip.compress(CSV)[:-9], "r.csv.gz", "damaged"),
        (b"PK\3\4 and no more", "r.zip", "damaged"),
        (b"a,x,oops\nb,y,3", "r.csv", "line 1: .oops. is not a number"),
        (b"%%MatrixMarket matrix\n2 2 1\n1 1 5", "r.mtx", "Matrix Market"),
        (b"PAR1 and no more", "r.parquet", "as Parquet"),
        (b"a,b," + b"1" * MAX_LINE_BYTES, "r.csv", "line 1: .* limit of 4 MiB"),
        (b"user,item" + b",1" * MAX_COLUMNS, "r.csv", "columns; 200,000 is the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_are_named(write, content, name, cause):
    with pytest.raises(InputError, match=rf"{name}.*{cause}"):
        read_ratings(write(content, name))


def test_an_archive_that_unpacks_to_too_much_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "r.zip", "w") as archive:
        archive.writestr("ratings.csv", CSV)
        archive.filelist[0].file_size = archives.MAX_UNPACKED_BYTES + 1
    with pytest.raises(InputError, match="limit of 64 GiB"):
        read_ratings(tmp_path / "r.zip")


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("absent.csv", {}, "no such file"),
        (7, {}, "cannot read a"),
        ([], {}, "is empty"),
        ([1, 2], {}, "row 1: .* not a row"),
        ([("a", ["x"], 1)], {}, "row 1: the item is not a single value"),
        ({"user": [1], "item": [1, 2]}, {}, "differ in length"),
        (ROWS, {"colour": "red"}, "no option 'colour'"),
        (ROWS, {"scale": (5, 1)}, "`scale=` must be"),
        (ROWS, {"encoding": "klingon"}, "not a known encoding"),
        (COLUMNS, {"time_column": "when"}, "`time_column=when` names none"),
        (COLUMNS, {"user_column": "item", "item_column": "item"}, "picked already"),
    ],
)
def test_wrong_arguments(source, options, cause):
    with pytest.raises(InputError, match=cause):
        read_ratings(source, **options)


def test_options_load_no_numpy_and_reading_no_numba_or_pandas(write):
    path = write(" / ".join(f"u{row},{row % 50},3" for row in range(30_000)))
    script = """
import sys
from tastebits.data.readers import ReadOptions
assert "numpy" not in sys.modules
from tastebits.data.readers import read_ratings
assert "duckdb" not in sys.modules
read_ratings(sys.argv[1]).save(sys.argv[1] + ".parquet")
assert len(read_ratings(sys.argv[1] + ".parquet")) == 30_000
assert not {"numba", "pandas", "scipy"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_a_name_may_start_with_a_tilde_that_is_no_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    read_ratings([("ann", "tea", 4)]).save("~$old copy.csv")
    assert read_ratings("~$old copy.csv").values.tolist() == [4]
