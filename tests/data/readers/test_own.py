import pandas as pd
import pytest

from tastebits.data.readers import read_own_ratings, read_ratings
from tastebits.errors import InputError


def rows(own):
    return [tuple(row.values()) for row in own.table]


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_a_dict_may_mix_ids_and_titles(kind):
    own = read_own_ratings(kind({318: 5, "007": 4.5, "Kite (1995)": 1, 9: None}))
    assert own.table.columns == ["item", "title", "year", "rating", "line"]
    assert rows(own) == [
        ("318", "", None, 5, 1),
        ("007", "", None, 4.5, 2),
        ("Kite (1995)", "", 1995, 1, 3),
        ("9", "", None, None, 4),
    ]
    assert (own.scale, own.left_out) == (None, 1)
    assert len(read_own_ratings({}).table) == 0


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("7,4", ("7", "", None, 4, 1)),
        ("Tin Ferry 2,4", ("Tin Ferry 2", "", None, 4, 1)),
        ("item,rating / 7,4", ("7", "", None, 4, 2)),
        ("id;stars / 7;4", ("7", "", None, 4, 2)),
        ("user,item,rating / a,7,4", ("7", "", None, 4, 2)),
        ("title,year,rating / Kite,1995,4", ("", "Kite", 1995, 4, 2)),
        ("title,year / Kite,1995", ("", "Kite", 1995, None, 2)),
        ("item / 7", ("7", "", None, None, 2)),
        ("Kite,1995,4", ("", "Kite", 1995, 4, 1)),
        ("date,item,rating / 03/04/2020,7,4", ("7", "", None, 4, 2)),
        ("movieId,title,rating / 7,Kite (1995),4", ("7", "Kite (1995)", 1995, 4, 2)),
    ],
)
def test_small_tables(write, text, row):
    assert rows(read_own_ratings(write(text))) == [row]


def test_a_letterboxd_diary_keeps_the_latest_rating_of_a_film(write):
    own = read_own_ratings(
        write(
            "Date,Name,Year,Letterboxd URI,Rating,Rewatch,Tags,Watched Date / "
            "2021-01-01,Kite,1995,link,4.5,Yes,, / 2020-01-01,Kite,1995,link,2,,, / "
            "2020-01-02,Kite,2011,link,0.5,,, / 2020-01-03,Ferry,,link,,,, / "
            "2022-01-01,Kite,1995,link,,Yes,,"
        )
    )
    assert rows(own) == [
        ("", "Kite", 1995, 4.5, 2),
        ("", "Kite", 2011, 0.5, 4),
        ("", "Ferry", None, None, 5),
    ]
    assert (own.export, own.scale, own.left_out) == ("Letterboxd", (0.5, 5), 2)


def test_an_imdb_export_gives_ones_own_rating_and_none_of_the_sites_ids(write):
    own = read_own_ratings(
        write(
            "Const,Your Rating,Date Rated,Title,Original Title,URL,Title Type,IMDb Rating,Year / "
            'tt0000001,9,2020-01-01,"Kite, The",Le Cerf-volant,link,Movie,6.1,1995'
        )
    )
    assert rows(own) == [("", "Kite, The", 1995, 9, 2, "tt0000001", "Le Cerf-volant")]
    assert (own.export, own.scale) == ("IMDb", (1, 10))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("user,item,rating / a,1,4 / b,2,3", "several users"),
        ("title,year,mark / Kite,1995,4", "no rating column"),
        ("item,rating / ,4", "line 2: .* neither an id nor a title"),
        ("item,rating / 1,9", "line 2: .* outside the scale"),
    ],
)
def test_faults(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_own_ratings(write(text), scale=(1, 5))


def test_a_book_that_is_yet_to_be_read_is_not_met(write):
    own = read_own_ratings(
        write(
            "Book Id,Title,Author,ISBN13,My Rating,Original Publication Year,Exclusive Shelf / "
            '1,Kite,Ann Lee,"=""978""",4,1995,read / 2,Kite,Bo Ray,,0,1995,read / '
            "3,Ferry,Ann Lee,,0,2001,to-read"
        )
    )
    assert [(row["author"], row["rating"]) for row in own.table] == [
        ("Ann Lee", 4),
        ("Bo Ray", None),
    ]


def test_a_list_of_items_counts_as_met():
    assert rows(read_own_ratings([7, "Kite"])) == [
        ("7", "", None, None, 1),
        ("Kite", "", None, None, 2),
    ]


def test_events_keep_the_weights_that_they_were_read_with():
    log = {"user": ["a"] * 3, "item": [1, 2, 3], "event": ["view", "buy", "buy"], "qty": [1, 1, 3]}
    events = read_ratings(log, event_weights="view=1,buy=5")
    assert read_own_ratings(events).weights.tolist() == [1, 5, 10]
    assert read_own_ratings(events, event_weights="view=2,buy=1").weights.tolist() == [2, 1, 2]


def test_events_in_order_are_not_asked_for_ratings():
    events = read_ratings([("a", 2), ("a", 1)], in_order=True)
    assert read_own_ratings(events).table["item"].tolist() == ["2", "1"]


def test_a_time_format_adds_no_column(write):
    own = read_own_ratings(write("item,rating,date / 7,4,02/01/1970"), time_format="%d/%m/%Y")
    assert (rows(own), own.times.tolist()) == ([("7", "", None, 4, 2)], [86_400])
