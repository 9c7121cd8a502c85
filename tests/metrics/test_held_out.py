"""One rule in every interface: what was trained on is left out of the score, and counted."""

import numpy as np
import pytest

import tastebits as tb

QUICK_STUDY = {"recipe": tb.BAR(bits=2, steps=5, preset="program"), "experiments": "steps"}


@pytest.fixture(scope="module")
def leaky(split):
    """The test ratings, and then 500 of the training ones."""
    test, train = split[1].to_table(), split[0].to_table()[:500]
    return tb.read_ratings({name: np.append(test[name], train[name]) for name in test.columns})


def fitted_with(**watched):
    model = tb.MF(factors=4, epochs=6).fit(watched.pop("train"), **watched)
    return model.curve()["held_out_rmse"].tolist(), model.notes


def of_result(result, figures):
    return figures(result), result.notes


INTERFACES = {
    "evaluate": lambda train, test: of_result(
        tb.Baseline().fit(train).evaluate(test), lambda errors: (errors.rmse, errors.ratings)
    ),
    "evaluate_lists": lambda train, test: of_result(
        tb.Watch().fit(train).evaluate_lists(test), tb.Table.to_dicts
    ),
    "anyone's lists": lambda train, test: of_result(
        tb.evaluate_lists(tb.Watch().fit(train).recommend_all(), test, train=train),
        tb.Table.to_dicts,
    ),
    "compare": lambda train, test: of_result(
        tb.compare(["baseline", "popular:recent=false"], train, test),
        lambda table: (table[0]["rmse"], table[1]["ndcg"], table.curves[0]["held_out_rmse"]),
    ),
    "study": lambda train, test: of_result(
        tb.study(train, test, **QUICK_STUDY), lambda tables: tables["steps"].to_dicts()
    ),
    "validation": lambda train, test: fitted_with(train=train, validation=test),
    "monitor": lambda train, test: fitted_with(train=train, monitor=test),
}


@pytest.mark.parametrize("name", INTERFACES)
def test_trained_pairs_change_no_figure_and_are_counted(split, leaky, name):
    score = INTERFACES[name]
    (clean, silent), (figures, notes) = score(*split), score(split[0], leaky)
    assert figures == clean
    assert not silent
    (note,) = {text.replace(" from the lists' score", "") for text in notes}
    assert note == f"Left out 500 of {len(leaky):,} rows, whose pairs were trained on."
    with pytest.raises(tb.InputError, match="nothing is held out"):
        score(split[0], split[0])


def test_training_pairs_are_scored_when_asked_for_by_name(split, leaky):
    model = tb.Baseline().fit(split[0])
    errors = model.evaluate(leaky, include_trained=True)
    assert (errors.ratings, errors.trained_on) == (len(leaky), 500)
    assert "not held out" in errors.notes[0]
    lists = model.evaluate_lists(split[0], include_trained=True)
    assert lists["precision"][0] > 0
    assert "not held out" in repr(lists)


def test_a_model_without_history_says_that_it_cannot_tell(split):
    errors = tb.Baseline().fit(split[0]).shareable().evaluate(split[0])
    assert errors.trained_on is None
    assert "nothing shows" in errors.notes[0]


def test_only_a_later_repeat_is_held_out_and_only_where_lists_allow_repeats():
    def events(*rows):
        return dict(zip(("user", "item", "time"), zip(*rows, strict=True), strict=True))

    day = 1_600_000_000 + 86_400 * np.arange(9)
    train = events(
        (1, "milk", day[4]),
        (1, "milk", day[1]),
        (1, "eggs", day[2]),
        (1, "jam", day[4]),
        (2, "tea", day[1]),
    )
    test = events((1, "milk", day[3]), (1, "jam", day[4]), (1, "eggs", day[5]), (1, "tea", day[5]))
    lists = {"user": [1, 1], "item": ["milk", "eggs"]}
    never = tb.evaluate_lists(lists, test, train=train)
    again = tb.evaluate_lists(lists, test, train=train, include_seen=True)
    assert (never.trained_on, never["recall"][0]) == (3, 0)
    assert (again.trained_on, again["recall"][0], again["mrr"][0]) == (2, 0.5, 0.5)


def test_the_rule_finds_exactly_the_pairs_that_a_set_does():
    generator = np.random.default_rng(0)
    train, test = (generator.integers(0, [size, size, 5], (150, 3)).tolist() for size in (14, 18))
    errors = tb.Mean().fit(train).evaluate(test)
    pairs = [{(user, item) for user, item, _ in rows} for rows in (train, test)]
    assert (errors.trained_on, errors.ratings) == (
        len(pairs[0] & pairs[1]),
        len(pairs[1] - pairs[0]),
    )


def rows_of_both_kinds(*rows):
    """Each row is a user, an item, and a rating or "view" or "dislike"."""
    pairs = tb.read_pairs([row[:2] for row in rows])
    values = [np.nan if isinstance(what, str) else what for *_, what in rows]
    weights = [-1 if what == "dislike" else 1 for *_, what in rows]
    fields = {name: getattr(pairs, name) for name in ("users", "items", "user_index", "item_index")}
    return tb.Ratings(**fields, values=np.float32(values), weights=np.float32(weights))


def test_events_and_ratings_in_one_test():
    train = rows_of_both_kinds((1, "a", 5), (1, "b", "view"), *((2, item, 1) for item in "cdefg"))
    test = rows_of_both_kinds(
        (1, "a", 4), (1, "b", 5), (1, "c", "view"), (1, "c", "view"), (1, "d", "view"), (1, "d", 1),
        (1, "e", "view"), (1, "e", "dislike"), (1, "f", 5),
    )  # fmt: skip
    model, seen = tb.Mean().fit(train), []
    errors = model.evaluate(test, metrics=lambda items, relevant: seen.append(relevant))
    assert (errors.ratings, errors.trained_on) == (3, 1)  # b was viewed, but its stars are new
    assert (errors.ranking.trained_on, seen[0]) == (2, {"c", "f"})
    views = rows_of_both_kinds((1, "c", "view"))
    assert tb.compare("mean", train, views).metric == "ndcg"
    with pytest.raises(tb.InputError, match="only lists can be scored"):
        model.evaluate(views)
