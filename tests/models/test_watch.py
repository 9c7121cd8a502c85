"""The signals against NumPy, and what their lists promise."""

import dataclasses

import numpy as np
import pytest

import tastebits as tb
from tastebits.compute.threads import Threads
from tastebits.dataset.support import FEWEST_USERS
from tastebits.models.implicit import links, sampling, scorer
from tastebits.models.implicit.histories import weigh
from tastebits.models.implicit.mix import ROUGH, Mix
from tastebits.storage.reindex import reindex

ITEMS = 260


def walks(users, seed=0, length=12):
    """Each user keeps to a quarter of the items, and mostly steps to the next one."""
    generator = np.random.default_rng(seed)
    steps = generator.choice([1, 1, 1, 2, 7], (users, length))
    places = generator.integers(65, size=(users, 1)) + steps.cumsum(1)
    items = places % 65 + 65 * (np.arange(users)[:, None] % 4)
    times = 10**9 + 60 * np.arange(length) + generator.integers(10**7, size=(users, 1))
    return {
        "user": np.repeat(np.arange(users), length),
        "item": items.ravel(),
        "time": times.ravel(),
    }


def with_rows(rows, user, items):
    more = {"user": [user] * len(items), "item": items, "time": 10**9 + np.arange(len(items))}
    return {name: np.append(values, more[name]) for name, values in rows.items()}


@pytest.fixture(scope="module")
def model():
    return tb.Watch(ahead=1).fit(walks(600))


def dense(own, table):
    rows, strengths = own.table(table)
    matrix = np.zeros((len(rows), len(rows)))
    matrix[rows.row_indices(), rows.indices] = strengths
    return matrix


def all_links(model):
    own = model.contents.list_scorer.signals.links
    return sum(np.abs(dense(own, table)) for table in links.TABLES)


def test_the_tables_are_the_stated_cosines():
    generator = np.random.default_rng(1)
    rows = [generator.permutation(30)[: generator.integers(2, 15)] for _ in range(40)]
    pairs = [
        (user, item, 10**9 + at) for user, row in enumerate(rows) for at, item in enumerate(row)
    ]
    fitted = tb.Watch().fit(
        dict(zip(("user", "item", "time"), zip(*pairs, strict=True), strict=True))
    )
    together, after = np.zeros((2, 30, 30))
    for row in rows:
        gaps = np.arange(len(row)) - np.arange(len(row))[:, None]
        together[np.ix_(row, row)] += (gaps != 0) / np.sqrt(len(row))
        after[np.ix_(row, row)] += np.exp((1 - gaps) / 2) * ((gaps > 0) & (gaps <= 10))
    scales = (np.bincount(np.concatenate(rows)) + 15.0) ** -0.5
    after *= np.outer(scales, scales)
    own = fitted.contents.learned.signals.links
    np.testing.assert_allclose(
        dense(own, links.TOGETHER), together * np.outer(scales, scales), 1e-4
    )
    for table, expected in ((links.AFTER, after), (links.BEFORE, after.T)):
        found = dense(own, table)  # which keeps only the strongest
        np.testing.assert_allclose(found[found > 0], expected[found > 0], 1e-4)
        assert (
            (expected * (found == 0)).max(1) <= np.where(found > 0, found, 9).min(1) + 1e-6
        ).all()


def test_signals_and_candidates_match_dense_products(model):
    signals, query = model.contents.learned.signals, model.contents.list_query(np.arange(5))
    allowed = np.arange(ITEMS) % 3 > 0
    found = signals.candidates(query.interactions, allowed, 20, skips_seen=True)
    rows, views = weigh(query.interactions, signals._rarities, by_order=True)
    tables = [dense(signals.links, table) for table in links.TABLES]
    for user in range(5):
        own, history = slice(*rows.indptr[user : user + 2]), np.zeros((6, ITEMS))
        history[:5, rows.indices[own]] = views[own].T
        is_unseen = ~np.isin(np.arange(ITEMS), rows.indices[own])

        def rough(history=history):
            weights = signals._routes @ signals._rough_shares
            sums = np.einsum("tv,vi,tij->j", weights, history, tables, optimize=True)
            return np.maximum(sums, 0) * signals.lifts

        first = rough() * is_unseen
        first[np.argsort(-first)[32:]] = 0
        history[5] = first / first.sum()
        keys = (rough() + signals.priors) * is_unseen * allowed
        assert set(found.items[user]) == set(np.argsort(-keys)[:20])
        np.testing.assert_allclose(found.rough[user], keys[found.items[user]], 1e-3)
        for lane, signal in enumerate(signals._plan):
            lifted = tables[signal.table] * signals.lifts
            expected = history[signal.view] @ (lifted * np.abs(lifted) ** signal.is_squared)
            expected = expected[found.items[user]] / signals.scales[lane]
            np.testing.assert_allclose(found.signals[user, :, lane], expected, 1e-3, 1e-5)


@pytest.mark.parametrize("skips_seen", [True, False])
def test_a_huge_catalogue_gives_the_same_candidates(model, skips_seen):
    """There the kernel keeps track of what it has touched, instead of scanning all items."""
    signals, query = model.contents.learned.signals, model.contents.list_query(np.arange(-1, 40))
    wide = reindex(signals, "items", np.r_[:ITEMS, np.full(70_000, -1)])
    allowed = np.arange(ITEMS) % 3 > 0
    small, huge = (
        own.candidates(query.interactions, mask, 90, skips_seen)
        for own, mask in ((signals, allowed), (wide, np.pad(allowed, (0, 70_000))))
    )
    for found in (small, huge):
        order = np.argsort(found.rough)
        found.rough[:] = np.take_along_axis(found.rough, order, 1)
        found.signals[:] = np.take_along_axis(found.signals, order[..., None], 1)
    np.testing.assert_allclose(huge.rough, small.rough, 1e-5)
    np.testing.assert_allclose(huge.signals, small.signals, 1e-5, 1e-6)


def test_the_mix_is_its_formula(model):
    mix = model.contents.learned.mix
    features = np.random.default_rng(0).standard_normal((3, 7, len(mix.centres)), np.float32)
    units = np.maximum((features - mix.centres) @ mix.hidden + mix.biases, 0)
    expected = units @ mix.outputs + features @ mix.linear[1]
    expected += np.minimum(features[..., ROUGH] - mix.floor, 0)
    np.testing.assert_allclose(mix.scores(features, is_guided=True), expected, 1e-3, 1e-3)


def test_the_learned_mix_foresees_the_next_item_better_than_the_fixed_one(model):
    learned, query = model.contents.learned, model.contents.list_query(np.arange(600))
    following = walks(600)["item"].reshape(600, -1)[:, -1]
    following += np.where(following % 65 == 64, -64, 1)
    hits = [
        np.mean(each.top_items(query, np.ones(ITEMS, bool), 1, True)[0][:, 0] == following)
        for each in (learned, dataclasses.replace(learned, mix=Mix.fixed()))
    ]
    assert hits[0] > max(0.85, hits[1])


@pytest.mark.parametrize("ahead", [5, "any"])
def test_the_threads_do_not_change_the_model(ahead):
    one, three = (tb.Watch(ahead=ahead).fit(walks(500), threads=x).contents.learned for x in (1, 3))
    assert one.mix.lists > 0
    for first, second in zip(one.arrays(), three.arrays(), strict=True):
        np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("share", [1, 0.85, 0.02])
def test_a_list_is_full_and_starts_with_every_shorter_one(model, share):
    learned, query = model.contents.learned, model.contents.list_query(np.array([0, 7, -1]))
    allowed = np.random.default_rng(0).random(ITEMS) < share
    items, scores = learned.top_items(query, allowed, ITEMS + 5, skips_seen=True)
    for row, (own, keys) in enumerate(zip(items, scores, strict=True)):
        seen = query.interactions.of_users(np.array([row])).items
        assert sorted(own[own >= 0]) == sorted(set(np.flatnonzero(allowed)) - set(seen))
        assert np.isfinite(keys[own >= 0]).all() and (np.diff(keys[own >= 0]) <= 0).all()
    for n in (1, 10, scorer.CANDIDATES, scorer.CANDIDATES + 3):
        np.testing.assert_array_equal(learned.top_items(query, allowed, n, True)[0], items[:, :n])


def test_the_parts_add_up_beyond_the_candidates_too(model):
    learned, query = model.contents.learned, model.contents.list_query(np.array([3]))
    items, scores = learned.top_items(query, np.ones(ITEMS, bool), scorer.CANDIDATES + 20, True)
    parts = learned.contributions_to_rank(query, int(items[0, -1]))
    assert sum(part.score for part in parts) == pytest.approx(scores[0, -1], abs=1e-3)
    assert parts[-1].label == "not among the 200 candidates"


def test_the_parts_of_a_rank_add_up_to_its_score(model, bit_model):
    for contents in (model.contents, bit_model.listable):
        own, query = contents.list_scorer, contents.list_query(np.array([3]))
        items, scores = own.top_items(query, np.ones(len(contents.catalogue), bool), 3, True)
        for item, score, causes in zip(
            items[0], scores[0], own.causes(query, items)[0], strict=True
        ):
            parts = own.contributions_to_rank(query, int(item))
            assert sum(part.score for part in parts) == pytest.approx(score, abs=1e-3)
            assert own.score_items(query)[0, item] == pytest.approx(score, abs=1e-3)
            cited = [part.item for part in parts if part.item is not None]
            assert set(cited) <= set(query.interactions.items)
            assert causes[0] in (-1, *cited[:1])


def test_a_dislike_gives_no_pull_even_after_views():
    rows = [(u, i, 3 + (u + i) % 3) for u in range(40) for i in range(20) if i // 10 == u % 2]
    fitted = tb.Watch().fit([*rows, (0, 11, 1)])
    loving, hating = (fitted.for_new_user({1: x, 2: x}).recommend(5) for x in (5, 1))
    assert (loving["item"] < 10).all() and (hating["item"] >= 10).all()
    assert not any("Goes with" in reason for reason in hating["reason"])
    rows = {"user": [99] * 5, "item": [1] * 5, "rating": [None, None, None, None, 1]}
    assert (fitted.update(rows).recommend(99, 5)["item"] >= 10).all()


def test_heavier_events_pull_more():
    rows = [
        (user, item, "view") for user in range(40) for item in range(20) if item // 10 == user % 2
    ]
    for heavy, light in ((1, 11), (11, 1)):
        log = zip(*rows, (99, heavy, "buy"), (99, light, "view"), strict=True)
        log = dict(zip(("user", "item", "kind"), log, strict=True))
        clicks = tb.read_ratings(log, event_column="kind", event_weights={"view": 1, "buy": 5})
        assert (tb.Watch().fit(clicks).recommend(99, 5)["item"] // 10 == heavy // 10).all()


def test_an_unknown_user_gets_what_is_popular_of_late():
    rows = {"user": np.arange(100), "item": [1] * 70 + [2] * 30, "time": 10**9 + np.arange(100)}
    for recipe, first in ((tb.Watch(), 2), (tb.Popular(), 2), (tb.Popular(recent=False), 1)):
        assert recipe.fit(rows).recommend("new")["item"][0] == first


def test_a_cause_is_more_than_chance_and_more_than_one_user():
    others = [(user, f"x{user % 3}") for user in range(10, 40)]
    rows = [
        (1, "a"),
        (1, "secret"),
        (4, "a"),
        *((user, x) for user in (2, 3) for x in "ab"),
        *others,
    ]
    everyone = [(user, "hit") for user in (1, 2, 3, *range(10, 40))]
    reasons = {row["item"]: row["reason"] for row in tb.Watch().fit(rows + everyone).recommend(4)}
    assert [item for item, reason in reasons.items() if "with a" in reason] == ["b"]


def test_forgetting_leaves_the_tables_of_a_fit_without_that_user():
    fitted = tb.Watch().fit(with_rows(walks(500), 999, [3, 70, 140, 200]))
    assert all_links(fitted)[3, 70] > 0
    forgotten, fresh = fitted.forget(999), tb.Watch().fit(walks(500))
    np.testing.assert_array_equal(all_links(forgotten), all_links(fresh))
    mixes = (each.contents.learned.mix.hidden for each in (fitted, forgotten))
    np.testing.assert_array_equal(*mixes)


def test_no_history_can_be_read_from_a_shared_model():
    secret, rows = [3, 70, 140, 200, ITEMS], walks(600)
    for user in range(1000, 1000 + FEWEST_USERS):  # many meet 5 and 80, but one the other way round
        rows = with_rows(rows, user, [5, 80])
    fitted = tb.Watch().fit(with_rows(with_rows(rows, 999, secret), 998, [80, 5]))
    shared = fitted.shareable()
    assert all_links(fitted)[secret[:-1], secret[1:]].all()
    assert not all_links(shared)[np.ix_(secret, secret)].any()
    signals = shared.contents.learned.signals
    after = dense(signals.links, links.AFTER)
    assert after[5, 80] > 0 == after[80, 5] and signals.axes is None
    assert not any(values[ITEMS].any() for values in signals.trends.arrays())
    assert (abs(shared.for_new_user([10, 11]).recommend(3)["item"] - 11) < 8).all()


def test_large_data_is_counted_from_a_sample_of_users(monkeypatch, model):
    monkeypatch.setattr(sampling, "MOST_INTERACTIONS", 2000)
    data = model.contents.training_set(Threads(1))
    assert 1500 < len(sampling.sampled(data, 0)) < 2500
    fitted = tb.Watch().fit(walks(600))
    np.testing.assert_array_equal(fitted.contents.learned.signals.trends.counts, data.popularity)
    assert (fitted.recommend(0)["item"] < 65).all()


def test_rare_items_give_way_when_a_table_is_full(monkeypatch):
    monkeypatch.setattr(links, "_MOST_LINKS", 2000)
    contents = tb.Watch().fit(walks(100)).contents
    sizes, counts = contents.learned.signals.links.sizes[:, 0], contents.catalogue.counts
    assert 1500 < sizes.sum() <= 2000 and sizes[counts.argmax()] > 3 * sizes[counts.argmin()] > 0


def test_a_robot_adds_no_more_links_than_the_tables_hold():
    robot = np.random.default_rng(0).integers(3000, size=50_000)
    fitted = tb.Watch(factors=8).fit(with_rows(walks(100), 999, robot))
    assert len(fitted.contents.learned.signals.links.neighbours) < 3000 * 30
    assert (fitted.recommend(0, 3)["item"] < 65).all()
    assert len(fitted.recommend(999, include_seen=True)) == 10


def test_a_newcomers_dates_say_what_came_last(model):
    first, last = model.items[[3, 40]].tolist()

    def listed(*dates):
        guest = model.for_new_user({"item": [first, last], "date": list(dates)})
        return guest.recommend(5)["item"].tolist()

    def after(*basket):
        return model.recommend(basket=basket, n=5)["item"].tolist()

    assert after(first, last) != after(last, first)
    assert listed("2020-01-01", "2021-01-01") == after(first, last)
    assert listed("2021-01-01", "2020-01-01") == after(last, first)
    assert listed("2020-01-01", "2020-01-01") == listed("soon", "2020-01-01")


def test_a_shared_mix_gives_the_weight_of_the_lost_axes_to_the_links(model):
    own, shared = (each.contents.learned for each in (model, model.shareable()))
    assert own.signals.axes is not None and shared.signals.axes is None
    moved = (shared.mix.hidden - own.mix.hidden).any(1)
    assert np.flatnonzero(moved).tolist() == [*own.signals.like_the_axes, 15, 16]
    assert not shared.mix.hidden[15:17].any() and not shared.mix.linear[:, 15:17].any()
