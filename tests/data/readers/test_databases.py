"""Ratings, events and items from SQLite, DuckDB and PostgreSQL."""

import json
import sqlite3
import traceback
from contextlib import closing

import duckdb
import pytest
import sqlalchemy

from tastebits.data.readers import describe, read_ratings
from tastebits.errors import InputError
from tests.postgres import postgres_url  # noqa: F401

SHOP = [
    "CREATE TABLE ratings (user_id BIGINT, item_id TEXT, stars NUMERIC(2, 1), time TIMESTAMP)",
    "INSERT INTO ratings VALUES (9007199254740993, '007', 3.5, '1970-01-02 00:00:00'),"
    " (2, 'b%', NULL, '1970-01-03 00:00:00')",
    'CREATE TABLE "Page Views" (user_id INT, item_id TEXT, action TEXT)',
    """INSERT INTO "Page Views" VALUES (2, '007', 'cart')""",
    "CREATE TABLE products (id TEXT, title TEXT)",
    "INSERT INTO products VALUES ('007', 'Kite'), ('b%', 'Ferry')",
]
RATINGS = {
    "user": [2**53 + 1, 2],
    "item": ["007", "b%"],
    "rating": [3.5, None],
    "time": [86_400, 172_800],
}


@pytest.fixture(params=["sqlite file", "sqlite url", "duckdb file", "postgresql"])
def shop(request, tmp_path):
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres_url")
        with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
            for statement in SHOP:
                connection.execute(sqlalchemy.text(statement))
        return url
    path = tmp_path / "shop #1.db"
    with closing((duckdb if "duckdb" in request.param else sqlite3).connect(path)) as connection:
        for statement in SHOP:
            connection.execute(statement)
        connection.commit()
    return f"sqlite:///{path}" if "url" in request.param else path


def test_a_table_or_a_query(shop):
    query = "SELECT * FROM ratings WHERE item_id LIKE '%' AND item_id <> ':x' ORDER BY time;"
    for options in ({}, {"table": "ratings"}, {"query": query}):
        assert read_ratings(shop, **options).to_table().to_dict() == RATINGS


def test_events_and_items_from_the_same_database(shop):
    ratings = read_ratings(
        shop, events_table="Page Views", event_weights={"cart": 3}, items_table="products"
    )
    assert ratings.events().weights.tolist() == [1, 3]
    assert ratings.item_table.columns["title"].tolist() == ["Kite", "Ferry"]
    assert len(read_ratings([(1, "007", 4)], items=shop).item_table) == 2


def test_errors_name_the_cause_and_nothing_is_written(shop):
    with pytest.raises(InputError, match="absent"):
        read_ratings(shop, table="absent")
    with pytest.raises(InputError, match=r"row 1: the rating 'Kite'"):
        read_ratings(shop, query="SELECT 1 AS user_id, id AS item, title AS rating FROM products")
    with pytest.raises(InputError, match=r"has the tables .*`events_table=`"):
        read_ratings([(1, 1, 4)], events=shop)
    for query in ("DELETE FROM ratings", "DROP TABLE ratings", "SELECT 1; DELETE FROM ratings"):
        with pytest.raises(InputError):
            read_ratings(shop, query=query)
    assert len(read_ratings(shop)) == 2


def test_a_password_is_never_told(postgres_url):  # noqa: F811
    url = sqlalchemy.make_url(postgres_url)
    ratings = read_ratings(postgres_url, query="SELECT 1 AS user_id, 2 AS item_id")
    assert url.password not in describe(ratings) + json.dumps(ratings.summary())
    secret, place = "hunter2", f"127.0.0.1:{url.port}/{url.database}"
    for wrong in (
        f"postgresql://shop:{secret}@{place}",
        f"postgres://shop@{place}?password={secret}",
        f"postgresql://shop:a@127.0.0.1:{secret}@{place}",
        f"postgresql+nodriver://shop:{secret}@{place}",
        f"nodatabase://shop:{secret}@{place}",
        f"https://shop:{secret}@{place}",
    ):
        with pytest.raises(InputError) as caught:
            read_ratings(wrong)
        assert secret not in "".join(traceback.format_exception(caught.value))


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_ratings(f"sqlite:///{tmp_path}/absent.db")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("option", ["table", "query", "sheet"])
def test_an_option_for_another_kind_of_source_is_refused(write, option):
    with pytest.raises(InputError, match=f"`{option}=` is for a"):
        read_ratings(write("a,x,4"), **{option: "ratings"})


def test_an_error_in_a_row_names_its_table(shop):
    with pytest.raises(InputError, match=r"\(table ratings\), row 1: the rating 3.5 is outside"):
        read_ratings(shop, scale=(1, 2))
