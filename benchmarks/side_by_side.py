"""Accuracy, time and peak memory of tastebits and its peers, on one split, in one run.

    python benchmarks/side_by_side.py ml-1m.zip [--latest 5] [--only bits,mf:epochs=4,libmf-32]

Each contestant runs in a process of its own. A fit is repeated for a few seconds, and the quickest
counts, so compilation does not. Our times include preparing the ratings; the peers' do not.
"""

import argparse
import json
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from peers import PEERS, Contestant, Rows

import tastebits as tb
from tastebits.api import registry
from tastebits.machine import usable_cores

OURS = [
    "baseline", "knn", "mf:factors=32:epochs=4:penalty=0.02:row_penalty=1",
    "mf:factors=64:epochs=8", "mf", "mf:solver=als:epochs=3", "svdpp:factors=20:epochs=1",
    "bayes:factors=30:epochs=8:patterns=128", "bayes", "bits:bits=8", "bits", "bits:bits=32",
    "interests",
]  # fmt: skip
COLUMNS = {"rmse": ".4f", "fit s": ".3f", "predict s": ".3f", "top ten s": ".3f", "peak MB": ".0f"}


def quickest(work, seconds):
    """Return the least time of as many runs as fit in `seconds`, and the last result."""
    times, result = [], None
    while not times or (sum(times) < seconds and len(times) < 15):
        del result
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def peak_megabytes():
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def enter(name, train, test, threads, by):
    family, *assignments = name.split(":")
    if family not in PEERS:
        recipe = registry.recipe(name)
        recipe.fit(tb.generate(), progress=False).recommend(1)  # loads the kernels
        return Contestant(
            lambda: recipe.fit(train, threads=threads, progress=False),
            lambda model: model.predict_pairs(test)["prediction"],
            lambda model: model.recommend_all(
                10, by, reasons=False, threads=threads, progress=False
            ),
        )
    # A peer gets only the pairs whose user and item it knows; the rest get the mean rating.
    users, items = train.users.locate(test.users), train.items.locate(test.items)
    users, items = users[test.user_index], items[test.item_index]
    warm, shape = (users >= 0) & (items >= 0), (len(train.users), len(train.items))
    times = None if test.times is None else test.times[warm]
    settings = {key: json.loads(value) for key, value in (x.split("=") for x in assignments)}
    peer = PEERS[family](
        Rows(train.user_index, train.item_index, train.values, train.times, shape),
        Rows(users[warm], items[warm], test.values[warm], times, shape),
        threads,
        **settings,
    )

    def predict(model):
        predictions = np.full(len(test), np.nan)
        predictions[warm] = peer.predict(model)
        return np.nan_to_num(predictions, nan=train.values.mean())

    return Contestant(peer.fit, predict, peer.top_ten)


def measure(name, split, threads, seconds, lists_by):
    with split.open("rb") as file:
        train, test = pickle.load(file)
    contestant = enter(name, train, test, threads, lists_by)
    fit_seconds, model = quickest(contestant.fit, seconds)
    figures = {"fit s": fit_seconds, "peak MB": peak_megabytes()}
    figures["predict s"], predictions = quickest(lambda: contestant.predict(model), seconds / 8)
    errors = np.clip(predictions, train.values.min(), train.values.max()) - test.values
    if lists_by and contestant.top_ten:
        contestant.top_ten(model)  # a rating model trains its scorer for its first list
        figures["top ten s"] = quickest(lambda: contestant.top_ten(model), seconds / 2)[0]
    return figures | {"rmse": float(np.sqrt(np.mean(np.square(errors))))}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ratings", type=Path, help="anything that tastebits reads")
    parser.add_argument("--latest", type=int, help="hold out each user's last few, not a tenth")
    parser.add_argument("--only", default=",".join([*OURS, *PEERS]), help="names, parted by commas")
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--seconds", type=float, default=3, help="how long to repeat each fit")
    parser.add_argument("--lists", metavar="BY", help="also time everyone's top ten, as by rating")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        print(
            json.dumps(
                measure(given.measure, given.ratings, given.threads, given.seconds, given.lists)
            )
        )
        return
    parts = tb.Plan(latest=given.latest).parts(tb.read_ratings(given.ratings, items=False))
    print(f"{'':52}" + "".join(f"{column:>11}" for column in COLUMNS))
    with tempfile.TemporaryDirectory() as folder:
        split = Path(folder, "split.pickle")
        with split.open("wb") as file:
            pickle.dump(next(parts), file, pickle.HIGHEST_PROTOCOL)
        del parts
        options = [
            f"--threads={given.threads}",
            f"--seconds={given.seconds}",
            *[f"--lists={given.lists}"] * bool(given.lists),
        ]
        for name in given.only.split(","):
            command = [sys.executable, __file__, split, "--measure", name, *options]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                print(f"{name:52} not run: {(done.stderr.strip() or 'killed').splitlines()[-1]}")
                continue
            figures = json.loads(done.stdout.splitlines()[-1])
            cells = [
                format(figures[key], spec) if key in figures else ""
                for key, spec in COLUMNS.items()
            ]
            print(f"{name:52}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
