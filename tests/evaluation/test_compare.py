import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest

import tastebits as tb
from tastebits.evaluation.ahead import suited_ahead
from tastebits.evaluation.compare import default_ladder


@pytest.fixture(scope="module")
def clicks(split):
    return tb.read_ratings({name: split[0].to_table()[name] for name in ("user", "item", "time")})


def test_a_row_holds_what_evaluate_gives(split):
    table = tb.compare([tb.Mean(), "baseline", tb.Bayes(epochs=10)], *split)
    mean, baseline, bayes = table
    expected = tb.Baseline().fit(split[0]).evaluate(split[1])
    assert (baseline["rmse"], baseline["mae"], baseline["gain"]) == (expected.rmse, expected.mae, 0)
    assert bayes["rmse_low"] < bayes["rmse"] < bayes["rmse_high"] < baseline["rmse"] < mean["rmse"]
    assert bayes["gain"] == pytest.approx(1 - bayes["rmse"] / baseline["rmse"])
    curve = table.curves[table.curves["model"] == "bayes(epochs=10)"]
    assert curve["held_out_rmse"][-1] == pytest.approx(bayes["rmse"], abs=1e-5)


def test_the_confidence_interval_covers_the_true_error():
    generator, covered = np.random.default_rng(0), 0
    model = tb.Mean().fit([("a", "x", -9), ("a", "y", 9)])
    users, items = np.divmod(np.arange(4000), 20)
    for _ in range(60):
        deviations = generator.choice([0.5, 1.5], 200)[users]  # users differ, as real ones do
        errors = model.evaluate(
            {"user": users, "item": items, "rating": generator.normal(0, deviations)}
        )
        covered += errors.rmse_low < 1.25**0.5 < errors.rmse_high
    assert 52 <= covered < 60


def test_folds_are_averaged(split):
    errors = [tb.Baseline().fit(train).evaluate(test).rmse for train, test in split[0].folds(3)]
    assert tb.compare("baseline", split[0], folds=3)["rmse"][0] == pytest.approx(np.mean(errors))


def test_a_sweep_shows_overfitting(split):
    table = tb.compare(["baseline", "mean"], *split, sweep={"shrinkage": [0.001, 5, 1000]})
    assert table["shrinkage"].tolist() == [0.001, 5, 1000, None]
    assert (np.diff(table["train_rmse"]) > 0).all()
    with pytest.raises(tb.InputError, match="setting 'hidden'"):
        tb.compare(["baseline"], *split, sweep={"hidden": [1]})


def test_a_skipped_or_failing_model_costs_no_other_result(split, monkeypatch):
    monkeypatch.setattr(tb.UserMean, "learn", lambda *_: 1 / 0)
    timeless = dataclasses.replace(split[0], times=None)
    table = tb.compare([tb.Bayes(sittings=True), tb.UserMean(), tb.Mean()], timeless, split[1])
    assert table["note"].tolist() == [
        "skipped: sittings needs times, and these ratings have none",
        "failed: division by zero",
        None,
    ]
    assert table["rmse"][2] > 0


def test_ranking_adds_its_columns_and_popularity(split):
    table = tb.compare(["baseline", "watch"], *split, ranking=True)
    assert table["model"].tolist() == ["baseline", "watch", "popularity"]
    assert table["ndcg"].min() > 0


def test_click_data_gets_the_ladder_of_list_models(clicks):
    table = tb.compare(None, clicks)
    assert table["model"].tolist() == [
        "popular",
        "ease",
        "ials",
        "watch",
        "interests",
        "popularity",
    ]
    assert (table.metric, "rmse" in table.columns) == ("ndcg", False)
    assert (table["ndcg"] > 0).all()


def test_a_peers_lists_stand_in_the_same_table(split):
    theirs = tb.Watch(seed=1).fit(split[0]).recommend_all(n=5)
    table = tb.compare("baseline", *split, n=5, lists={"peer": theirs})
    assert table["model"].tolist() == ["baseline", "peer", "popularity"]
    assert table[1]["recall"] == tb.evaluate_lists(theirs, split[1], 5, train=split[0])[0]["recall"]
    assert "rmse" not in table.differences("peer")["metric"]


def test_pairing_tells_apart_what_intervals_cannot(split):
    table = tb.compare(["baseline:shrinkage=5", "baseline:shrinkage=20"], split[0], folds=3)
    better, worse = table
    gap = table.differences(0)[0]
    assert worse["rmse_low"] < better["rmse_high"]
    assert gap["difference"] == pytest.approx(worse["rmse"] - better["rmse"])
    assert 0 < gap["low"] < gap["difference"] < gap["high"]
    assert set(table.per_user()["fold"]) == {0, 1, 2}


def test_the_ahead_that_suits_a_split(split):
    def ahead(plan, ratings=split[0], is_given=False):
        return suited_ahead(tb.Plan() if is_given else plan, *next(plan.parts(ratings)), is_given)

    assert [ahead(tb.Plan(latest=k), is_given=given) for k, given in ((3, False), (1, True))] == [
        3,
        1,
    ]
    assert ahead(tb.Plan()) == ahead(tb.Plan(), is_given=True) == ahead(tb.Plan(folds=2)) == "any"
    assert ahead(tb.Plan(at=int(np.quantile(split[0].times, 0.9)))) >= 1
    assert ahead(tb.Plan(), dataclasses.replace(split[0], times=None)) is None


def test_a_model_is_told_that_ahead_unless_it_has_its_own(split):
    train, test = split[0].split_latest(1)
    told = [tb.Watch(ahead=1), tb.Watch(ahead="any"), tb.Baseline(scorer=tb.Watch(ahead=1))]
    table = tb.compare(["watch", told[1], "baseline"], train, test, ranking=True)
    assert table["ndcg"][:3].tolist() == [
        x.fit(train).evaluate_lists(test)["ndcg"][0] for x in told
    ]
    assert "ahead=1" in table.notes[0]


def test_the_default_model_is_on_the_ladder_of_ratings(split):
    assert {"interests", "bits", "ease"} & set(default_ladder(split[0], False)) == {
        "interests",
        "bits",
    }
    row = tb.compare("interests", *split)[0]
    assert "gain" in row and "ndcg" not in row


def test_the_documented_metrics_reach_every_table():
    page = (Path(__file__).parents[2] / "docs" / "comparing.md").read_text("utf-8")
    example = next(x for x in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "def " in x)
    exec(example, made := {})
    table, errors, tuning, test = (made[name] for name in ("table", "errors", "tuning", "test"))
    predicted = tb.Baseline().fit(made["train"]).predict_pairs(test)["prediction"]
    share = np.mean(np.abs(predicted - test.values) <= 1)
    assert table[1]["within_a_star"] == errors.metrics["within_a_star"] == pytest.approx(share)
    assert table[1]["top_three"] == pytest.approx(
        tb.compare("baseline", made["train"], test, n=3)[0]["precision"]
    )
    assert tuning.score == tuning.trials["within_a_star"].max()
    for shown in (
        table.intervals()["metric"],
        table.differences()["metric"],
        table.per_user().columns,
    ):
        assert "top_three" in shown


def test_a_plan_of_another_type_is_refused(split):
    for search in (tb.compare, tb.tune):
        with pytest.raises(tb.InputError, match="takes a Plan"):
            search("baseline", split[0], plan=5)


def test_a_note_tells_popular_from_popularity_where_they_differ(clicks):
    assert "favours recent" in " ".join(tb.compare("popular", clicks).notes)
    alike = tb.compare(tb.Popular(recent=False), clicks)
    assert alike["ndcg"][0] == alike["ndcg"][1]
    assert "favours recent" not in " ".join(alike.notes)
