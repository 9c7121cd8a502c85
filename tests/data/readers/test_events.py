"""Events beside ratings: kinds, counts, repeats and order."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from tastebits.data.events import event_weight
from tastebits.data.readers import describe, read_ratings
from tastebits.errors import InputError

LOG = "user,item,type,time / a,x,view,1 / a,x,Purchase,2 / b,y,skip,3 / b,x,ad,4"
WEIGHTS = {"view": 1, "purchase": 5, "skip": -2, "ad": 0}


def rows(ratings, *names):
    table = ratings.to_table().to_dict()
    return list(zip(*(table[name] for name in names or table), strict=True))


def test_a_second_table_holds_events(write):
    views = write("customer,product,page / b,z,home / a,x,cart / a,x,cart", "views.csv")
    ratings = read_ratings(write("user,item,rating / a,x,4 / b,y,2"), events=views)
    assert rows(ratings.rated()) == [("a", "x", 4), ("b", "y", 2)]
    assert rows(ratings.events()) == [("b", "z"), ("a", "x"), ("a", "x")]
    assert "2 ratings and 3 events" in describe(ratings)


def test_undated_events_count_as_the_oldest(write):
    stars = write("user,item,rating,time / a,x,4,50 / a,y,2,90 / a,w,,")
    ratings = read_ratings(stars, events=[("a", "z")])
    assert rows(ratings.split_latest(2)[1], "item") == [("x",), ("y",)]
    assert "2 rows with no time" in describe(ratings)


def test_options_about_events_go_to_their_table(write):
    stars = write("wer,item,rating / a,x,4")
    ratings = read_ratings(stars, events=write("a,y,7", "p.csv"), counts=True, user_column="wer")
    assert (ratings.rated().values.tolist(), ratings.events().weights.tolist()) == ([4], [3])


@pytest.mark.parametrize("weights", [WEIGHTS, "view=1, purchase=5,skip=-2,AD=0"])
@pytest.mark.parametrize("column", ["type", None])
def test_kinds_have_weights(write, weights, column):
    ratings = read_ratings(write(LOG), event_column=column, event_weights=weights)
    assert (ratings.weights.tolist(), ratings.reading["weightless"]) == ([1, 5, -2], 1)
    json.dumps(ratings.summary())


def test_without_weights_only_a_dislike_differs(write):
    ratings = read_ratings(write(LOG.replace("type", "event_type")))
    assert ratings.weights.tolist() == [1, 1, -1, 1]
    assert "skip = -1" in describe(ratings)


@pytest.mark.parametrize(
    ("text", "weights", "cause"),
    [
        (LOG, {"view": 1}, "line 3: the event 'purchase' has no weight"),
        (LOG, "view=1,view=2", "each kind one number"),
        (LOG, "view:1", "each kind one number, as in view=1,"),
        (LOG, {"view": np.nan}, "each kind one number"),
        ("user,item / a,x", WEIGHTS, "`event_column=`"),
        ("user,item,type,value / a,x,view,3", WEIGHTS, "`clicks=True`"),
    ],
)
def test_weights_that_do_not_fit_are_refused(write, text, weights, cause):
    with pytest.raises(InputError, match=cause):
        read_ratings(write(text), event_weights=weights)


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("user,item,plays / ", {}),
        ("user,item,Quantity / ", {}),
        ("user,item,weight / ", {"counts": True}),
        ("user,item,rating / ", {"counts": True}),
        ("user,item,n / ", {"count_column": "n"}),
        ("", {"counts": True}),
    ],
)
def test_counts_raise_confidence_with_diminishing_returns(write, header, options):
    ratings = read_ratings(write(f"{header}a,x,1 / a,y,3 / b,x,1023 / b,y, / b,z,-2"), **options)
    assert (ratings.weights.tolist(), ratings.reading["returns"]) == ([1, 2, 10, 1], 1)
    assert not len(ratings.rated())


def test_in_a_grid_or_a_matrix_an_empty_cell_means_nothing(write):
    grid = write("who,x,y / a,3,0 / b,,1")
    assert len(read_ratings(grid, grid=True, unrated=0)) == 2
    assert len(read_ratings(grid, grid=True, clicks=True)) == 2
    assert read_ratings(grid, grid=True, counts=True).weights.tolist() == [2, 1]
    matrix = scipy.sparse.coo_array(([0, 3, np.nan], ([0, 1, 2], [0, 1, 2])))
    assert len(read_ratings(matrix, unrated=0)) == len(read_ratings(matrix, counts=True)) == 1


@pytest.mark.parametrize(
    "times",
    [
        [1700000000900, 1700000000100, 1700000000500],
        [1700000000.9, 1700000000.1, 1700000000.5],
        [1700000000000009000, 1700000000000001000, 1700000000000005000],
        [f"2024-01-05T10:00:00.{n}Z" for n in (9, 1, 5)],
        [f"2024-01-05 10:00:00.{n}+02:00" for n in (9, 1, 5)],
        [f"25/01/2024 10:00:00.{n}" for n in (9, 1, 5)],
        pd.to_datetime([9, 1, 5], unit="ms"),
    ],
)
def test_parts_of_a_second_count(tmp_path, times):
    frame = pd.DataFrame({"user": 1, "item": list("cab"), "time": times})
    frame.to_csv(tmp_path / "r.csv", index=False)
    for source in (frame, tmp_path / "r.csv"):
        train, test = read_ratings(source).split_latest(1)
        assert (rows(test, "item"), rows(train.split_latest(1)[1], "item")) == ([("c",)], [("b",)])


def test_a_split_comes_before_repeats_are_merged(write):
    ratings = read_ratings(write("a,x,2,100 / b,x,3,150 / a,x,5,200"))
    train, test = ratings.split_at(180)
    assert (rows(train.rated(), "rating"), rows(test, "rating")) == ([(2,), (3,)], [(5,)])


def test_a_random_split_keeps_the_rows_of_a_pair_together():
    log = read_ratings([(user, item) for user in range(9) for item in range(9)] * 3)
    for train, test in [log.split_random(0.5), *log.folds(3)]:
        assert not set(rows(train)) & set(rows(test))
        assert len(train) + len(test) == len(log)


def test_the_order_of_rows_can_stand_for_time(write):
    path = write("a,z,4 / a,x,2")
    assert rows(read_ratings(path, in_order=True).split_latest(1)[1], "item") == [("x",)]
    with pytest.raises(InputError, match="`in_order=True`"):
        read_ratings(path).split_latest(1)


@pytest.mark.parametrize("name", ["part.csv", "part.parquet"])
@pytest.mark.parametrize("time", [None, 1700000000999])
def test_saving_loses_no_kind_weight_count_or_order(tmp_path, name, time):
    log = {
        "user": ["a", "a", "a", "b", "b"],
        "item": ["x", "x", "y", "x", "y"],
        "rating": [None, 4, None, None, 2],
        "type": ["view", None, "purchase", "skip", None],
        "hours": [0.5, None, 7, None, None],
        "time": [time and time - row for row in range(5)],
    }
    first = read_ratings(log, event_weights=WEIGHTS, in_order=time is None)
    first.save(tmp_path / name)
    again = read_ratings(tmp_path / name)
    assert rows(again) == rows(first)
    assert again.events().weights == pytest.approx(first.events().weights)
    assert (again.is_ordered, again.event_weights["purchase"]) == (True, 5)
    assert rows(again.split_latest(1)[1], "item") == [("x",) if time else ("y",)] * 2
    assert (tmp_path / name).stat().st_mode & 0o077 == 0


def test_news_is_read_like_the_first_table_wherever_that_fits(write):
    log = read_ratings(write(LOG), event_column="type", event_weights=WEIGHTS)
    options = json.loads(json.dumps(log.split_at(3)[0].event_options)) | {"scale": (1, 5)}
    assert [event_weight(*it, options) for it in [("Skip", 3), (None, None)]] == [-4, 1]
    for news, weights in [
        ([{"user": 1, "item": 2, "event": "purchase"}], [5]),
        ([{"user": 1, "item": 2, "type": "skip"}], [-2]),
        ([{"user": 1, "item": 2, "event": None, "rating": None}], [1]),
        ([(1, 2)], [1]),
        ([(1, 2, 4)], []),
    ]:
        assert read_ratings(news, **options).events().weights.tolist() == weights


def test_rows_without_an_id_are_left_out_on_request(write):
    path = write("InvoiceNo,StockCode,Quantity,CustomerID / 1,A,3,501.0 / 2,A,1, / 3,,1,502.0")
    with pytest.raises(InputError, match=r"line 3: the user id is empty.*`skip_missing_ids=True`"):
        read_ratings(path)
    ratings = read_ratings(path, skip_missing_ids=True)
    assert (rows(ratings), ratings.reading["missing_ids"]) == ([(501, "A", 3)], 2)


def test_frames_of_the_rows():
    ratings = read_ratings([("a", 1, 4), ("b", 2, None)])
    for frame in (ratings.to_pandas(), ratings.to_polars()):
        assert rows(read_ratings(frame)) == [("a", 1, 4), ("b", 2, None)]


@pytest.mark.parametrize(
    ("kinds", "weight"),
    [
        ("product_returned unlike remove_from_cart ThumbsDown skipTrack NOT-INTERESTED", -1),
        ("returning_visit return_visit not_skipped undo_dislike unhide hideout like", 1),
    ],
)
def test_a_dislike_is_guessed_from_whole_words(kinds, weight):
    log = [{"user": "a", "item": "x", "event": kind} for kind in kinds.split()]
    assert read_ratings(log).weights.tolist() == [weight] * len(log)


def test_events_without_a_kind_are_counted_where_kinds_have_weights(write):
    log = write("user,item,rating,event / a,x,,buy / a,y,, / a,z,4,")
    assert "1 event with no kind" in describe(read_ratings(log, event_weights="buy=5"))
