from datetime import UTC, datetime

import numpy as np
import pytest

import tastebits as tb
from tastebits.api import registry
from tastebits.linalg.dense import correlations


@pytest.mark.parametrize("recipe", [tb.Bits(bits=4, epochs=40, rounds=8), tb.Bayes(epochs=40)])
def test_an_update_comes_close_to_a_full_fit(split, recipe):
    train, test = split
    old, news = train.split_at(int(np.quantile(train.times, 0.85)))
    stale = recipe.fit(old)
    full, updated = recipe.fit(train).evaluate(test).rmse, stale.update(news).evaluate(test).rmse
    assert updated < min(full + 0.015, stale.evaluate(test).rmse)


def test_bits_keep_their_order_and_meaning(bit_model, split):
    updated = bit_model.update(split[1])
    before, after = (model.contents.predictor.item_factors for model in (bit_model, updated))
    assert np.diag(correlations(before, after)).min() > 0.95
    assert updated.tastes()["name"].tolist() == bit_model.tastes()["name"].tolist()


def test_a_changed_rating_replaces_the_old_one():
    model = tb.UserMean().fit([("a", "x", 1), ("a", "y", 3), ("b", "x", 5)])
    updated = model.update([("a", "x", 5)])
    assert updated.summary()["ratings"] == 3
    assert updated.predict("a", "x") == pytest.approx(4)


def test_ratings_that_it_has_already_change_nothing(split):
    model = tb.Bayes(epochs=20).fit(split[0])
    again = model.update(split[0].take(np.arange(500)))
    np.testing.assert_allclose(
        again.predict(3, model.items), model.predict(3, model.items), atol=1e-3
    )


def test_a_rating_off_the_scale_is_refused(bit_model):
    with pytest.raises(tb.InputError, match="50"):
        bit_model.update([(1, 1, 50)])


def test_forgetting_some_ratings_leaves_no_trace_in_the_user(split):
    model, table = tb.Bayes(epochs=20, time=False).fit(split[0]), split[0].to_table()
    own = table[table["user"] == 3]
    forgotten = model.forget(3, own["item"][2:])
    guest = model.for_new_user({row["item"]: row["rating"] for row in own[:2]})
    np.testing.assert_allclose(
        forgotten.predict(3, model.items), guest.predict(model.items), atol=1e-3
    )
    np.testing.assert_array_equal(forgotten.predict(4, model.items), model.predict(4, model.items))
    with pytest.raises(tb.InputError, match="has no rating of"):
        forgotten.forget(3, own["item"][2])


def test_a_shared_model_cannot_be_updated(bit_model):
    with pytest.raises(tb.InputError, match="shared model"):
        bit_model.shareable().update([(1, 1, 3)])


def test_unrelated_news_leaves_everyone_else_where_they_were(bit_model):
    updated = bit_model.update([(10**6, 10**6, 5)])
    moved = updated.predict(3, bit_model.items) - bit_model.predict(3, bit_model.items)
    assert np.abs(moved).max() < 0.01


def test_an_older_rating_does_not_replace_a_newer_one():
    model = tb.UserMean().fit([("a", "x", 5, 200), ("b", "y", 1, 200)])
    assert model.update([("a", "x", 1, 100)]).predict("a", "x") == pytest.approx(5)


def test_an_item_given_by_title_is_the_same_item(bit_model):
    title = bit_model.weights()["title"][4]
    assert bit_model.predict(1, title) == bit_model.predict(1, 5)
    assert bit_model.update([(1, title, 5), (1, 5, 5)]).items.tolist() == bit_model.items.tolist()


def test_a_declared_scale_widens_the_models(bit_model):
    wider = bit_model.update(tb.read_ratings([(10**6, 10**6, 0.5)], scale=(0.5, 5)))
    assert wider.summary()["scale"] == [0.5, 5]
    assert wider.predict(1, 1) == pytest.approx(bit_model.predict(1, 1), abs=0.01)


def test_held_out_ratings_on_another_scale_are_refused(bit_model):
    with pytest.raises(tb.InputError, match="run from 40 to 100"):
        bit_model.evaluate([(1, 1, 40), (2, 2, 100)])


FILMS = {"item": [1, 2], "title": ["Dune (1984)", "Heat (1995)"]}


def stars_of(model, user, item):
    table = model.ratings().to_table()
    return [row["rating"] for row in table if (str(row["user"]), str(row["item"])) == (user, item)]


@pytest.mark.parametrize("items", [None, {"item": ["dune"], "title": ["Dune (2021)"]}])
def test_a_new_id_is_not_taken_for_a_title(items):
    model = tb.UserMean().fit(tb.read_ratings([("a", 1, 2), ("b", 2, 4)], items=FILMS))
    updated = model.update([("a", "dune", 4)], items=items)
    assert (stars_of(updated, "a", "1"), stars_of(updated, "a", "dune")) == ([2], [4])


def test_a_declared_id_wins_over_a_whole_title():
    model = tb.UserMean().fit(tb.read_ratings([("a", 1, 2), ("b", 2, 4)], items=FILMS))
    assert stars_of(model.update([("a", "Dune (1984)", 3)]), "a", "1") == [3]
    declared = model.update([("a", "Dune (1984)", 3)], items={"item": ["Dune (1984)"], "x": [1]})
    assert stars_of(declared, "a", "1") == [2]


@pytest.fixture(scope="module")
def dated():
    return tb.UserMean().fit([("a", "x", 5, "2000-12-31T22:12:00"), ("b", "y", 1, "2000-01-01")])


def test_a_bare_date_covers_its_day(dated):
    updated = dated.update([("a", "x", 2, "2000-12-31")])
    assert stars_of(updated, "a", "x") == [2]
    assert not updated.notes


def test_each_row_that_is_not_applied_is_counted(dated):
    news = [("a", "x", 2, "2000-12-30"), ("b", "y", 2, "2001-01-01"), ("b", "y", 3, "2001-01-02")]
    updated = dated.update(news)
    assert (stars_of(updated, "a", "x"), stars_of(updated, "b", "y")) == ([5], [3])
    assert [note.split(":")[0] for note in updated.notes] == ["1 row was not applied"] * 2


def test_a_rating_without_a_time_happens_now(dated):
    updated = dated.update([("b", "x", 1, "2100-01-01")]).update([("a", "y", 2)])
    today = datetime.now(UTC).date().isoformat()
    assert stars_of(updated.update([("a", "y", 3, today)]), "a", "y") == [3]
    assert stars_of(updated.update([("b", "x", 4)]), "b", "x") == [4]


def test_an_event_that_is_sent_twice_counts_once(dated):
    events = {"user": ["a", "a"], "item": ["y", "y"], "time": [10**9, 10**9 + 1]}
    twice = dated.update(events).update(events)
    assert twice.summary()["events"] == 2
    assert twice.notes == ("2 rows were not applied: the model has the same event already.",)


def test_items_catch_up_with_many_small_updates(split):
    model, news = tb.Bayes(epochs=20).fit(split[0]), split[1].take(np.arange(10))
    stepwise = model
    for row in range(len(news) - 1):
        stepwise = stepwise.update(news.take(np.array([row])))
    np.testing.assert_array_equal(*(m.predict("new", m.items) for m in (model, stepwise)))
    stepwise, at_once = stepwise.update(news.take(np.array([9]))), model.update(news)
    np.testing.assert_allclose(*(m.predict(1, m.items) for m in (stepwise, at_once)), atol=1e-5)


@pytest.fixture(params=["bits:bits=3:epochs=20", "interests:epochs=20", "mf"])
def with_pending_rows(request, split, tmp_path):
    """Give saved models in which one user loved or hated item 500, before ten others rated it."""

    def fitted(stars):
        rows = [tuple(row.values())[:3] for row in split[0].to_table()]
        model = registry.recipe(request.param).fit([*rows, (5, 500, stars)])
        model.update([(user, 500, 3) for user in range(10, 20)], move_items=False).save(
            tmp_path / "m.tbits"
        )
        return tb.load(tmp_path / "m.tbits")

    return [fitted(stars) for stars in (1, 5)]


def test_saved_rows_reach_the_items_before_anything_rests_on_their_count(with_pending_rows):
    def gap(change):
        hated, loved = (change(model).predict("anyone", 500)[0] for model in with_pending_rows)
        return abs(loved - hated)

    alone = gap(lambda model: model)
    assert gap(lambda model: model.update([(1, 1, 3)], move_items=True)) < 0.75 * alone
    assert gap(lambda model: model.shareable()) < 0.75 * alone
    assert gap(lambda model: model.forget(5)) < 0.75 * alone


def test_returns_make_no_item_popular():
    rows = [(user, "sent back", "return") for user in range(5)] + [(0, "kept", "purchase")]
    frame = dict(zip(("user", "item", "event"), map(list, zip(*rows, strict=True)), strict=True))
    model = tb.Watch().fit(tb.read_ratings(frame, event_weights={"purchase": 5, "return": -3}))
    assert model.recommend("anyone", by="popularity")["item"].tolist() == ["kept"]


def test_one_erased_item_may_be_given_alone():
    model = tb.Baseline().fit([("ann", 1, 5), ("ann", 2, 4), ("ann", 12, 1), ("bob", 1, 2)])
    for item in ("12", 12, [12]):
        left = model.for_user("ann", without=item).ratings().to_table()
        assert left["item"].tolist() == [1, 2]
