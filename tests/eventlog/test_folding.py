# ruff: noqa: F811
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sql
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tastebits as tb
from tastebits.cli.editing import forget
from tastebits.eventlog.folding import erase, folding
from tastebits.eventlog.store import Store
from tastebits.web.server import live
from tests.web.serving import (  # noqa: F401
    fold,
    history,
    interest_model,
    listed,
    post,
    postgres_url,
    serve,
    settle,
    store,
)

SECRET = "someone-who-left"


@pytest.fixture
def path(bit_model, tmp_path):
    bit_model.save(tmp_path / "m.tbits")
    return tmp_path / "m.tbits"


def test_a_fold_is_an_update(serve, store, path, bit_model):
    news = [(3, 5, 1, 1_600_000_000), ("ann", 5, 5, 1_600_000_001), (4, 4000, 5, 1_600_000_002)]
    post(serve(path, store=store), *news)
    folded, expected = fold(path, store), bit_model.update(news, move_items=True)
    assert folded.notes[0].startswith("From the store: events 3,")
    for user in (3, 4, 5, "ann"):
        assert np.allclose(folded.predict(user, folded.items), expected.predict(user, folded.items))
    saved = path.read_bytes()
    fold(path, store)
    assert path.read_bytes() == saved


@pytest.mark.parametrize("death", ["before the save", "after the save", "after the swap"])
def test_nothing_is_lost_or_counted_twice_wherever_a_fold_dies(serve, store, path, death):
    client, view = serve(path, store=store), {"user": "ann", "item": 5, "time": 1_600_000_000}
    post(client, view)
    fold(path, store)
    post(client, view, view)
    with suppress(SystemExit), folding(path, store) as model:
        post(client, view)  # too late for this fold
        if death != "before the save":
            model.save(path)
        if death == "after the swap":
            settle(client)
        raise SystemExit
    for _ in ("as it was left", "after the next fold"):
        assert len(history(client, "ann")) == len(history(serve(path, store=store), "ann")) == 4
        fold(path, store)
        settle(client)
    assert tb.load(path).summary()["events"] == 4


def test_an_older_model_catches_up(serve, store, path):
    client, old = serve(path, store=store), path.read_bytes()
    post(client, ("ann", 5))
    client.delete("/users/3")
    fold(path, store)
    settle(client)
    path.write_bytes(old)
    settle(client)
    assert history(client, "ann") == [(5, None)] and history(client, 3) == []


def test_an_erasure_reaches_the_file_the_store_and_its_journal(serve, path, tmp_path):
    client = serve(path)
    for turn in range(30):  # among others' rows, over many pages
        post(client, (SECRET, turn + 1, 5), *((f"u{n}", turn + 1, 3) for n in range(40)))
    fold(path)
    post(client, (SECRET, 40, 5), headers={"Idempotency-Key": f"{SECRET}-40"})
    client.put(f"/users/{SECRET}/bits/0", json={"on": True})

    def holders():
        return {file.name for file in tmp_path.iterdir() if SECRET.encode() in file.read_bytes()}

    assert holders() >= {"m.tbits", "m.tbits.store-wal"}
    client.delete(f"/users/{SECRET}")
    assert holders() == {"m.tbits"}
    fold(path)
    assert holders() == set() and len(history(client, "u7")) == 30


def test_an_erasure_leaves_no_id_in_any_table(serve, store, path):
    client = serve(path, store=store)
    post(client, (SECRET, 5, 5), ("ann", 987654321012, 5), headers={"Idempotency-Key": SECRET})
    client.delete(f"/users/{SECRET}")
    client.delete("/users/ann/ratings/987654321012")
    fold(path, store)
    engine = sql.create_engine(store, poolclass=sql.NullPool)
    with engine.connect() as connection:
        tables = sql.inspect(connection).get_table_names()
        rows = str([connection.exec_driver_sql(f"SELECT * FROM {x}").all() for x in tables])
    assert "erased user" in rows and SECRET not in rows and "987654321012" not in rows


def test_forgetting_by_command_reaches_the_store(serve, path):
    with pytest.raises(tb.InputError, match="no store at"):
        erase(path, f"{path}.store", [3])
    client = serve(path)
    post(client, (3, 5, 5), (4, 5, 5), (4, 6, 5))
    forget(str(path), str(path), user=["3"])
    forget(str(path), str(path), user=["4"], item=["5"])
    assert 3 not in fold(path).users and history(client, 3) == []
    assert 5 not in dict(history(client, 4)) and 6 in dict(history(client, 4))


def test_a_mistyped_store_is_named_and_one_not_yet_made_is_empty(path):
    with pytest.raises(tb.InputError, match="no store at"):
        fold(path, f"{path}.stor")
    assert fold(path).notes == ("The store has had no writes yet.",)
    assert list(path.parent.iterdir()) == [path]


def test_entries_that_do_not_fit_a_new_model_stop_nothing(serve, path, split):
    client, rows = serve(path), split[0].to_table().to_dict()
    post(client, ("ann", 5, 5), ("ann", 6, 1))
    client.put("/users/ann/bits/3", json={"on": True})
    tb.Baseline().fit(rows | {"rating": np.minimum(rows["rating"], 2)}).save(path)
    settle(client)
    assert history(client, "ann") == [(6, 1)]
    assert "off this model's scale" in fold(path).notes[1]


def test_a_fresh_fit_gets_each_edit_by_its_core_items(serve, path, split, interest_model):
    interest_model.save(path)
    client, fresh = serve(path), tb.Interests(interests=3, seed=1).fit(split[0])
    old, new = (list(map(set, x.interests(10)["items"])) for x in (interest_model, fresh))
    for number in range(len(old)):
        client.put(f"/users/u{number}/interests/{number}", json={"state": "into"})
    fresh.save(path)
    settle(client)
    for _ in ("from the log", "from the file"):
        for number, core in enumerate(old):
            rows = client.post(f"/users/u{number}/overview", json={}).json()["profile"]
            shared = [len(core & new[row["interest"]]) for row in rows if row["set_by_hand"]]
            most = max(len(core & other) for other in new)
            assert shared == ([most] if most >= 4 else [])
        fold(path)
        settle(client)


def test_a_fit_from_the_shops_own_records_counts_no_event_twice(serve, path, split, bit_model):
    client, rows = serve(path), split[0].to_table().to_dicts()
    order = {"user": 3, "item": 5, "time": 1_600_000_000}
    post(client, order, order | {"item": 6})
    fold(path)
    records = tb.read_ratings([*rows, order | {"rating": None}])
    bit_model.recipe.fit(records, like=tb.load(path)).save(path)
    settle(client)
    assert [item for item, rating in history(client, 3) if rating is None] == [6, 5]
    assert fold(path).summary()["events"] == 2


USERS, ITEMS = st.sampled_from(["a", "b", "new"]), st.sampled_from([1, 2, 3])
STEPS = st.one_of(
    st.tuples(st.just("post"), USERS, ITEMS, st.sampled_from([None, 1, 5])),
    st.tuples(st.just("erase item"), USERS, ITEMS),
    st.tuples(st.just("erase"), USERS),
    st.tuples(st.sampled_from(["fold", "swap", "lay in", "restart"])),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(steps=st.lists(STEPS, min_size=6, max_size=14))
def test_any_order_of_steps_leaves_what_plain_bookkeeping_does(
    steps, serve, tmp_path_factory, monkeypatch
):
    rows = [(user, item, item + 2, 1000) for user in "abcd" for item in (1, 2, 3)] + [
        ("d", 4, 1, 9)
    ]
    tb.Baseline().fit(rows).save(path := tmp_path_factory.mktemp("steps") / "m.tbits")
    client, kept = serve(path), [row[:3] for row in rows]
    for step, *given_ in steps:
        if step == "post":
            post(client, tuple(given_))
            kept = [x for x in kept if None in (x[2], given_[2]) or list(x[:2]) != given_[:2]]
            kept.append(tuple(given_))
        elif step.startswith("erase"):
            client.delete("/users/" + "/ratings/".join(map(str, given_))).raise_for_status()
            kept = [x for x in kept if list(x[: len(given_)]) != given_]
        elif step == "fold":
            fold(path)
        elif step == "restart":
            client = serve(path)
        else:
            with monkeypatch.context() as patch:
                patch.setattr(live, "_LONG_BACKLOG", 1 if step == "lay in" else 100)
                patch.setattr(live, "_REST_FACTOR", 0)
                settle(client)
        for user in ("a", "b", "new"):
            assert Counter(history(client, user)) == Counter(x[1:] for x in kept if x[0] == user)


def test_a_store_of_version_1_still_opens(serve, tmp_path):
    """The file is kept as it was written, beside a model of the first release."""
    here = Path(__file__).parent
    path = shutil.copy(here.parent / "model_files/version-1/bits.tbits", tmp_path / "m.tbits")
    shutil.copy(here / "version-1.store", f"{path}.store")
    client, before = serve(path), tb.load(path)
    erased, other, met = before.users[0], before.users[1], before.items[2].item()
    for _ in ("from the log", "from the file"):
        assert Counter(history(client, "ann")) == {(met, 4): 1, (met, None): 1}
        assert client.get("/profile?user=ann").json()[0]["set_by_hand"]
        assert history(client, erased) == [] and met not in dict(history(client, other))
        assert listed(client, "bob", allow_set="in stock") == [met]
        assert client.get("/items?q=zebra").json()[0]["item"] == met
        fold(path)
        settle(client)
    again = post(client, ("ann", met, 4, 1_700_000_000), headers={"Idempotency-Key": "first"})
    assert again["repeated"] and Store(f"{path}.store").head().position > again["position"]
