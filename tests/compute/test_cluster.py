"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import socket
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import tastebits as tb
from tastebits.api import sharding
from tastebits.compute import shards
from tastebits.compute.cluster import Tasks

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(
            host="127.0.0.1", scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **settings
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """(train, test, a folder of train in three parts that are not cut by user)."""
    train, test = tb.generate(users=900, items=150, ratings=45_000, bits=4).split_random(0.2)
    folder = tmp_path_factory.mktemp("parts")
    for part in range(3):
        train.take(np.arange(part, len(train), 3)).save(folder / f"part-{part}.parquet")
    return train, test, tb.parquet_parts(folder, items=train.item_table)


def predictions(model, test):
    return model.predict_pairs(test)["prediction"]


@pytest.mark.parametrize(
    ("recipe", "apart"),
    [
        (tb.MF(solver="als"), 0.001),
        (tb.Bayes(epochs=40), 0.06),
        (tb.Bits(4, epochs=30, rounds=8), 0.15),
    ],
    ids=["als", "bayes", "bits"],
)
def test_a_sharded_fit_matches_the_local_one(client, data, recipe, apart, tmp_path):
    train, test, parts = data
    local = recipe.fit(train)
    recipe.fit(parts, cluster=client, threads=1).save(tmp_path / "m.tbits")
    sharded = tb.load(tmp_path / "m.tbits")
    assert sharded.evaluate(test).rmse == pytest.approx(local.evaluate(test).rmse, abs=0.005)
    assert np.abs(predictions(sharded, test) - predictions(local, test)).mean() < apart
    assert sharded.summary()["ratings"] == len(train)
    assert len(sharded.contents.history) == 0


def test_the_workers_write_the_lists_of_a_model_without_history(client, data, tmp_path):
    import pandas

    train, _, parts = data
    recipe = tb.MF(solver="als")
    model = recipe.fit(parts, cluster=client.scheduler.address)
    with pytest.raises(tb.InputError, match="fitted in shards"):
        model.recommend(1)
    assert len(model.write_lists(tmp_path / "lists", parts, n=3, cluster=client)) == 2
    lists, expected = pandas.read_parquet(tmp_path / "lists"), recipe.fit(train).recommend_all(n=3)
    assert lists["user"].tolist() == expected["user"].tolist()
    assert (lists["item"] == expected["item"]).mean() > 0.5
    seen = train.to_table().to_pandas()
    assert lists.merge(seen, on=["user", "item"]).empty
    assert 1 not in model.forget(1).users
    assert len(model.for_new_user({1: 5}).recommend()) == 10


def test_a_sharded_model_weighs_events_as_its_parts_were(client, tmp_path):
    import pandas

    rows = [(user, (user + n) % 9, "order") for user in range(20) for n in range(3)]
    pandas.DataFrame(rows, columns=["user", "item", "event"]).to_parquet(
        tmp_path / "part-0.parquet"
    )
    parts = tb.parquet_parts(tmp_path, event_weights={"order": 5, "refund": -3})
    sharded = tb.Popular().fit(parts, cluster=client)
    assert not sharded.contents.keeps_history
    assert sharded.reading_options() == tb.Popular().fit(parts).reading_options() != {}


def test_shards_may_share_a_worker(client, data, monkeypatch):
    plan = sharding.Partition.plan
    monkeypatch.setattr(sharding.Partition, "plan", lambda client, parts, _: plan(client, parts, 3))
    model = tb.MF(solver="als", epochs=2).fit(data[2], cluster=client)
    assert "3 shards" in model.notes[0]


def test_lists_from_parts_fold_in_new_users_and_skip_empty_parts(data, tmp_path):
    import pandas

    model = tb.Baseline().fit(data[0])
    (tmp_path / "parts").mkdir()
    rows = pandas.DataFrame({"user": [10**6] * 2, "item": [1, 2], "rating": [1.0, 2.0]})
    rows.to_parquet(tmp_path / "parts/part-0.parquet")
    rows[:0].to_parquet(tmp_path / "parts/part-1.parquet")
    (path,) = model.write_lists(tmp_path / "lists", tmp_path / "parts", n=3)
    expected = model.for_new_user({1: 1, 2: 2}).recommend(3)["prediction"]
    np.testing.assert_allclose(pandas.read_parquet(path)["prediction"], expected)
    assert Path(path).stat().st_mode & 0o077 == 0
    assert len(tb.read_ratings(tmp_path / "parts")) == 2


def test_training_and_test_files_are_not_parts_of_one_table(data, tmp_path):
    for name, part in zip(("train-1", "test-1"), data[:2], strict=True):
        part.save(tmp_path / f"{name}.parquet")
        (tmp_path / "deep" / name).mkdir(parents=True)
        part.save(tmp_path / "deep" / name / "part-0.parquet")
    for folder in (tmp_path, tmp_path / "deep"):
        with pytest.raises(tb.InputError, match="parts of one table"):
            tb.parquet_parts(folder)


def test_abandoned_tasks_stop(client, data):
    def fit(ratings, epochs):
        return tb.Bayes(epochs=epochs).fit(ratings, threads=1).recipe.epochs

    results = Tasks(client, data[1]).map(fit, [2, 100_000, 100_000])
    assert next(results) == 2
    results.close()
    for worker in client.nthreads():
        assert client.submit(abs, -1, workers=[worker], pure=False).result(timeout=60) == 1


def test_folds_trials_and_members_run_as_tasks_with_the_same_results(client, data):
    train, test, _ = data
    asks = [
        lambda **where: tb.compare(["baseline", "mf"], train, folds=2, **where)["rmse"],
        lambda **where: tb.tune("mf", train, grid={"factors": [2, 8]}, **where).trials["rmse"],
        lambda **where: predictions(tb.Blend(("baseline", "mf")).fit(train, **where), test),
        lambda **where: predictions(tb.Baseline().fit(train, **where), test),
    ]
    for ask in asks:
        np.testing.assert_allclose(ask(cluster=client), ask(), rtol=1e-6)


def test_an_unreachable_scheduler_is_named(data, monkeypatch):
    monkeypatch.setattr("tastebits.compute.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(tb.InputError, match=f"cannot reach a Dask scheduler at {address}"):
            tb.Baseline().fit(data[0], cluster=address)


def test_a_worker_with_another_release_is_named(client, data, monkeypatch):
    monkeypatch.setattr(tb, "__version__", "99.0")
    with pytest.raises(tb.InputError, match=r"worker at .* has tastebits .* has 99\.0"):
        tb.Baseline().fit(data[0], cluster=client)


def test_a_fault_in_a_part_comes_back_as_our_error(client, tmp_path):
    (tmp_path / "bad.parquet").write_text("not Parquet")
    with pytest.raises(tb.InputError, match=r"bad\.parquet"):
        tb.Bits().fit(tmp_path, cluster=client)


def test_a_fit_is_refused_past_the_workers_memory_limit(client, data):
    def limit(dask_worker, size):
        manager = dask_worker.memory_manager
        before, manager.memory_limit = manager.memory_limit, size
        return before

    def estimate(size):
        if size:
            tb.MF.usual_bytes, tb.MF.working_bytes = tb.MF.working_bytes, lambda *_: size
        else:
            tb.MF.working_bytes = tb.MF.usual_bytes

    client.run(estimate, 3e9)
    before = max(client.run(limit, size=2e9).values())
    try:
        for source in (data[0], data[2]):
            with pytest.raises(tb.InputError, match=r"there are 1\.9 GB.*higher memory limit"):
                tb.MF(solver="als").fit(source, cluster=client)
    finally:
        client.run(limit, size=before)
        client.run(estimate, None)


def test_tasks_outlive_the_worker_that_holds_the_only_copy_of_their_data(client, tmp_path):
    def work(shared, task):
        if task == 1 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return shared + task

    tasks = Tasks(client, 10)
    assert list(tasks.map(work, [0])) == [10]
    deadline = time.monotonic() + 30
    while sum(map(len, client.who_has([tasks._scattered]).values())) > 1:
        assert time.monotonic() < deadline
        client.amm.run_once()
        time.sleep(0.05)
    assert list(tasks.map(work, [1, 2, 3])) == [11, 12, 13]
    client.wait_for_workers(2)


def test_a_killed_worker_costs_time_and_not_the_result(client, data):
    recipe, (_, test, parts) = tb.MF(solver="als", epochs=40), data
    expected = predictions(recipe.fit(parts, cluster=client), test)
    worker, pid = client.run(os.getpid).popitem()

    def kill_in_mid_fit():
        def rounds_done():
            return max((runner.round for runner in shards._running.values()), default=0)

        while client.run(rounds_done, workers=[worker])[worker] < 10:
            time.sleep(0.01)
        os.kill(pid, signal.SIGKILL)

    threading.Thread(target=kill_in_mid_fit, daemon=True).start()
    model = recipe.fit(parts, cluster=client)
    assert "worker was lost" in model.notes[0]
    np.testing.assert_array_equal(predictions(model, test), expected)


def test_the_documented_commands_name_an_address_for_all_that_listens():
    page = (Path(__file__).parents[2] / "docs" / "cluster.md").read_text("utf-8")
    commands = [line for line in page.splitlines() if line.startswith("dask ")]
    assert len(commands) == 2
    for command in commands:
        assert "--host 127.0.0.1" in command
        assert "--dashboard-address 127.0.0.1:" in command
