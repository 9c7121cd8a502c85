"""A bookshop's files as they really come: signed returns, ISBNs, repeated rows and odd dates."""

import warnings

import numpy as np
import pytest

import tastebits as tb
from tastebits.data.events import event_weight
from tastebits.data.readers import describe
from tastebits.ranking.conditions import collecting_notes

ISBNS = [f"0{140 + n}" for n in range(12)]
BOOKS = {
    "isbn": ISBNS,
    "title": ["1984", *(f"Book {chr(65 + n)}" for n in range(11))],
    "author": ["Jo Nesbø", "Ann Lee & Bo Chan", "Ann Lee, Cy Dow", "Tolkien, J. R. R."] * 3,
    "price": [5.0 + n for n in range(12)],
    "stock": [0, 1, 4] * 4,
    "cost": ["£3.50"] * 12,
    "added": ["19/01/2025"] * 12,
    "printed": ["unknown", "2025-03-01", "2026-03-01"] * 4,
}
WEIGHTS = {"view": 0, "purchase": 5, "return": -3}


def log(*rows):
    return [dict(zip(("user", "isbn", "action", "quantity"), row, strict=True)) for row in rows]


@pytest.fixture(scope="module")
def shop():
    """Nobody has met the last book."""
    rows = [(user, ISBNS[(user + n) % 11], "purchase", 1) for user in range(33) for n in range(3)]
    return tb.Popular().fit(tb.read_ratings(log(*rows), items=BOOKS, event_weights=WEIGHTS))


def kept(model, **where):
    return set(model.recommend("new", n=20, min_ratings=0, where=where)["item"])


def notes_of(call, *given, **options):
    with collecting_notes() as notes:
        call(*given, **options)
    return " ".join(notes)


def test_a_return_counts_whatever_the_sign_of_its_quantity():
    rows = log((1, "a", "return", -3), (1, "b", "return", 3), (1, "c", "purchase", -1))
    read = tb.read_ratings(rows, event_weights=WEIGHTS)
    assert read.weights.tolist() == [-6, -6]
    assert [event_weight(kind, -3, read.event_options) for kind in WEIGHTS] == [0, 0, -6]


def test_kinds_beside_counts_are_found_and_other_columns_are_named():
    read = tb.read_ratings({"user": [1], "item": [2], "type": ["return"], "qty": [1], "x": [0]})
    assert read.weights.tolist() == [-1] and "not used: x" in describe(read)


def test_rows_that_are_left_out_are_not_also_said_to_be_met():
    rows = [row | {"rating": None} for row in log((1, "a", "view", 1), (1, "b", "purchase", 1))]
    assert tb.read_ratings(rows, event_weights=WEIGHTS).reading["empty_ratings"] == 1


@pytest.mark.parametrize(
    ("times", "stands"),
    [
        (["2024-01-02T20:00:00.5", "2024-01-02"], 2),
        (["2024-01-02", "2024-01-02T20:00"], 2),
        (["2024-01-03T20:00", "2024-01-02"], 1),
        (["2024-01-02T20:00", "2024-01-02", "2024-01-02T19:00"], 2),
    ],
)
def test_a_bare_date_covers_its_day_within_one_file(times, stands):
    rows = [("ann", "tea", at + 1, time) for at, time in enumerate(times)]
    rows += [("bo", "tea", 3, "2024-01-02T23:00")]
    assert tb.read_ratings(rows).rated().values.tolist() == [stands, 3]


def test_an_item_that_comes_twice_keeps_its_columns_and_its_last_row():
    table = tb.read_items({"item": [1, 2, 1], "title": ["A", "B", "A"], "price": [3, 4, 5]})
    assert table.columns["price"].tolist() == [5, 4]


def test_a_boost_by_name_admits_an_item_that_nobody_has_met(shop):
    boost = {"item": {ISBNS[-1]: 1000}}
    assert shop.recommend(0, boost=boost)["item"][0] == ISBNS[-1]
    assert ISBNS[-1] not in shop.recommend(0, boost=boost, min_ratings=1)["item"]
    assert ISBNS[-1] not in shop.recommend(0)["item"]


def test_a_title_that_is_a_number_is_explained(shop):
    told = "a bare number is an id, and 1984 has the id 0140"
    with pytest.raises(tb.InputError, match=f"with the id '1984'; {told}"):
        shop.similar("1984")
    assert told in notes_of(shop.recommend, basket=["1984"])
    assert told in shop.for_new_user({"1984": 5}).unmatched["reason"][0]


def test_conditions_mean_what_a_shop_means(shop):
    assert len(kept(shop, author="Ann Lee")) == 6
    assert len(kept(shop, author="Tolkien, J. R. R.")) == 3
    assert len(kept(shop, stock=True)) == 8
    assert kept(shop, printed={"min": "2026-01-01"}) == set(ISBNS[2::3])
    with pytest.raises(tb.InputError, match="unlike '19/01/2025'"):
        kept(shop, added={"min": "2026-01-01"})
    with pytest.raises(tb.InputError, match="such as '£3"):
        kept(shop, cost=(1, 5))
    assert "for a range" in notes_of(kept, shop, price=[1, 99])
    assert "mean 'Jo Nesbø'" in notes_of(kept, shop, author="jo nesbo")
    assert "mean 'Tolkien, J" in notes_of(kept, shop, author="Tolkien")


def test_an_update_names_unlisted_items_and_finds_columns_in_any_case(shop):
    assert "The model has 0141" in " ".join(shop.update(log((1, 141, "purchase", 1))).notes)
    dearer = shop.update(items={"isbn": ["0141"], "Price": [99]})
    assert kept(dearer, price=(90, 100)) == {"0141"}


def test_held_out_rows_are_weighed_as_the_models_own(shop):
    bought, viewed = (0, ISBNS[5], "purchase", 1), (1, ISBNS[7], "view", 1)
    assert len(shop.evaluate_lists(log(bought, viewed)).per_user()) == len(
        shop.evaluate_lists(log(bought)).per_user()
    )


def test_a_newcomers_events_and_stars_are_weighed(shop):
    def weights(rows, **reading):
        return shop.for_new_user(rows, **reading).model.contents.history.events.weights

    rows = {"isbn": ISBNS[:3], "action": ["purchase", "return", "view"]}
    assert weights(rows).tolist() == [5, -3]
    assert weights([("isbn", "quantity"), (ISBNS[0], 3)]).tolist() == [2]
    stars = {ISBNS[0]: 1, ISBNS[1]: 5}
    assert np.sign(weights(stars, scale=(1, 5))).tolist() == [-1, 1]
    news = tb.read_ratings([("new", ISBNS[0], 1)], scale=(1, 5))
    assert shop.update(news).contents.history.events.weights.min() == -1


def test_given_lists_go_by_their_rank_and_must_name_known_items():
    test, train = [("ann", "Heat", 5)], [("ann", "Up", 4), ("bo", "Heat", 2), ("bo", "Big", 5)]
    lists = {"user": ["ann", "ann"], "item": ["Big", "Heat"], "rank": [2, 1]}
    assert tb.evaluate_lists(lists, test, train=train)[0]["mrr"] == 1
    with pytest.raises(tb.InputError, match="ids like 7"):
        tb.evaluate_lists(lists | {"item": [7, 8]}, test, train=train)
    with pytest.raises(tb.InputError, match="above the highest rating"):
        tb.evaluate_lists(lists, test, train=train, threshold=9)


def test_a_comparison_of_lists_counts_the_size_of_what_made_them():
    clicks = tb.read_ratings(tb.generate(users=100, items=40, ratings=1500), clicks=True)
    recipe = tb.Interests(interests=4)
    row, own = tb.compare([recipe], clicks)[0], recipe.fit(clicks).summary()
    assert row["parameters"] > own["parameters"]
    assert row["bytes_per_user"] > own["bytes_per_user"]


def test_validation_rows_are_weighed_as_the_training_rows_were():
    weights = {"glance": 0, "order": 5}
    rows = [(user, ISBNS[(user + n) % 11], "order", 1) for user in range(33) for n in range(3)]
    later = [(u, ISBNS[(u + 3) % 11], "order" if u % 2 else "glance", 1) for u in range(33)]
    train, recipe = tb.read_ratings(log(*rows), event_weights=weights), tb.IALS(factors=2, epochs=2)
    given, read = log(*later), tb.read_ratings(log(*later), event_weights=weights)
    curves = [recipe.fit(train, monitor=it).curve()["held_out_ndcg"] for it in (given, read)]
    assert curves[0].tolist() == curves[1].tolist()


def test_a_slip_is_warned_of_once_at_the_callers_line(shop):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for _ in range(3):
            shop.recommend(1, where={"author": "Ann Lea"})
    assert [warning.filename for warning in caught] == [__file__]


def test_a_list_without_a_history_speaks_of_no_ratings(shop):
    for listed in (shop.recommend("new", 1), shop.recommend(basket=[], n=1)):
        assert listed["reason"].tolist() == ["Popular; no history is known."]
