import json

import numpy as np
import pandas as pd
import pytest

from tastebits.data.ids import Ids
from tastebits.data.readers import read_items, read_ratings
from tastebits.data.table import Table
from tastebits.errors import InputError


def cells(attributes):
    return Table({"id": attributes.ids.values, **attributes.columns}).to_dict()


def test_an_item_table_is_sorted_by_id_and_keeps_other_columns(write):
    text = (
        "Name;Product ID;Genre;Released;Price;Studio"
        " / Kite (1990);10;Action, Drama;1995-03-01;2,5;North"
        " / Ferry (2001) ;9;(no genres listed);;NA;"
    )
    assert cells(read_items(write(text))) == {
        "id": [9, 10],
        "title": ["Ferry (2001)", "Kite (1990)"],
        "year": [2001, 1995],
        "genres": ["", "Action|Drama"],
        "Price": [None, 2.5],
        "Studio": ["", "North"],
    }


@pytest.mark.parametrize(
    "text",
    [
        "x,Kite,Anime / y,Book,War",
        "id,title,genres / x,Kite,Anime / y,Book,War",
        "movie_id,movie,genre / x,Kite,Anime / y,Book,War",
    ],
)
def test_headers_or_none(write, text):
    assert cells(read_items(write(text))) == {
        "id": ["x", "y"],
        "title": ["Kite", "Book"],
        "genres": ["Anime", "War"],
    }


def test_a_frame_of_ratings_gives_only_what_belongs_to_the_item():
    frame = pd.DataFrame(
        {
            "userId": [1, 2, 1],
            "movieId": [5, 5, 6],
            "rating": [1, 2, 3],
            "title": ["Kite", "Kite", None],
            "genres": [["War", "Drama"], ["War", "Drama"], []],
        }
    )
    items = read_ratings(frame, items=frame).item_table
    assert cells(items) == {"id": [5, 6], "title": ["Kite", ""], "genres": ["War|Drama", ""]}
    assert read_ratings(frame, items=items).item_table is items


def test_a_user_table(write):
    table = write("age,Customer,town / 31,b,Ely / ,a,Rye")
    users = read_ratings([("a", "tea", 4)], users=table).user_table
    assert cells(users) == {"id": ["a", "b"], "age": [None, 31], "town": ["Rye", "Ely"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("item,title / 1,Kite / 1,Ferry", "line 3: this id is 'Ferry' here, but 'Kite' above"),
        ("item,title / 1,Kite, The", "line 2: this row has too many fields"),
        ("item,title / ,Kite", "line 2: the item id is empty"),
        ("code,year,genres / 1,1990,War", "no column of item ids"),
        ("item,title", "lists no items"),
    ],
)
def test_faults(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_items(write(text))


def test_of_several_ids_the_ratings_own_is_taken(write):
    path = write("id,title,movieId / 4,Apple,1 / 3,Birch,2")
    assert cells(read_items(path))["id"] == [3, 4]
    assert read_items(path, id_name="movie_id").columns["title"].tolist() == ["Apple", "Birch"]
    assert read_items(path, id_name="item", rated=Ids.encode([2])[0]).ids.values.tolist() == [1, 2]


@pytest.mark.parametrize(
    "text",
    [
        "item_id:token\tmovie_title:token_seq\tclass:token_seq / 1\tTin Kite\tWar Drama",
        "item_id:token\ttitle:token\tcategories:token_seq / 1\tTin Kite\t'War', 'Drama'",
        "Game_ID\tGame Name\tGame Genres / 1\tTin Kite\tWar, Drama",
        "app_id,artist_name,app_name,app_category / 1,Ann,Tin Kite,War|Drama",
    ],
)
def test_titles_and_genres_under_other_names(write, text):
    table = cells(read_items(write(text)))
    assert (table["title"], table["genres"]) == (["Tin Kite"], ["War|Drama"])


def test_amazons_metadata(tmp_path):
    def product(asin, **more):
        nested = {"images": [{"thumb": "link"}], "details": {"Size": "2"}, "features": []}
        return json.dumps(
            {"main_category": "Books", "title": "Kite", **nested, **more, "parent_asin": asin}
        )

    path = tmp_path / "meta_Books.jsonl"
    first = product(
        "B1",
        categories=["Books", "Arts, Crafts"],
        price=2.5,
        author={"name": "Ann Lee"},
        description=["One.", "Two."],
    )
    path.write_text(
        first + "\n" + product("B2", categories=[], price=None, author=None, description=[])
    )
    table = cells(read_items(path))
    assert table["id"] == ["B1", "B2"]
    assert table["genres"] == ["Books|Arts, Crafts", ""]
    assert (table["author"], table["price"]) == (["Ann Lee", ""], [2.5, None])
    assert table["description"] == ["One.|Two.", ""]


@pytest.mark.parametrize("form", ["frame", "parquet", "csv", "jsonl", "recbole"])
def test_a_column_of_vectors_is_taken_as_it_is(tmp_path, write, form):
    frame = pd.DataFrame({"item": [3, 1, 2], "embedding": [[0.5, -1.0], None, [2.0, 1e-05]]})
    source = {"frame": frame}.get(form, tmp_path / f"items.{form}")
    if form == "recbole":
        source = write("item_id:token\tembedding:float_seq / 3\t0.5 -1 / 1\t / 2\t2 1e-05")
    elif form == "jsonl":
        frame.to_json(source, orient="records", lines=True)
    elif form != "frame":
        getattr(frame, f"to_{form}")(source, index=False)
    table = read_items(source)
    assert not table.columns
    assert np.array_equal(table.vectors["embedding"], np.float32([[0, 0], [2, 1e-5], [0.5, -1]]))


@pytest.mark.parametrize("vector", [[1.0], [1.0, None], [1.0, np.inf]])
def test_a_faulty_vector_is_named(vector):
    with pytest.raises(InputError, match="2: embedding is not 2 finite numbers"):
        read_items({"item": [1, 2], "embedding": [[0.5, 1.0], vector]})


def test_news_replace_only_the_cells_that_they_fill():
    old = read_items({"item": [1, 2], "brand": ["Acme", "Bolt"], "v": [[1.0, 2.0], [3.0, 4.0]]})
    news = read_items({"item": [2, 3], "brand": [None, 3], "v": [None, [5.0, 6.0]]})
    table = old.updated(news, old.ids.union(news.ids))
    assert table.columns["brand"].tolist() == ["Acme", "Bolt", "3"]
    assert table.vectors["v"].tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    "prices",
    [
        ("9.5", "1,250.75", ""),
        ("9,5", "1.250,75", "#N/A"),
        ("9,50", "1\xa0250,75", "#DIV/0!"),
        ("\uff19.\uff15", "1'250.75", ""),
    ],
)
def test_amounts_as_a_spreadsheet_shows_them(prices):
    items = read_items({"item": [1, 2, 3], "price": prices})
    assert cells(items)["price"] == [9.5, 1250.75, None]


@pytest.mark.parametrize("texts", [("$9", "€9"), ("9", "1,250"), ("9", "1,250,300"), ("9", "007")])
def test_what_may_be_no_amount_stays_text(texts):
    assert cells(read_items({"item": [1, 2], "price": texts}))["price"] == list(texts)
