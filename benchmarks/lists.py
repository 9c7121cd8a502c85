"""How good lists are on public splits, and how quickly they come, beside `implicit` and RecTools.

Each folder holds train.csv and test.csv. Give any of them:

python benchmarks/lists.py --gowalla FOLDER --beauty FOLDER --ml1m-next FOLDER --ml1m-latest FOLDER
    --ml1m-random FOLDER --anime FOLDER --steam FOLDER --ml1m ml-1m.zip
python benchmarks/lists.py --only speed --gowalla FOLDER --ml1m-latest FOLDER
python benchmarks/lists.py --only sasrec --beauty FOLDER --rectools PYTHON
python benchmarks/lists.py --only scale
"""

import argparse
import dataclasses
import json
import resource
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from side_by_side import quickest
from threadpoolctl import threadpool_limits

import tastebits as tb
from tastebits.compute.threads import Threads
from tastebits.dataset.history import History

SPLITS = {
    "gowalla": (tb.Watch(), 20),
    "beauty": (tb.Watch(ahead=1), 10),
    "ml1m_next": (tb.Watch(ahead=1), 10),
    "ml1m_latest": (tb.Interests(), 10),
    "ml1m_random": (tb.Interests(ahead="any"), 10),
    "anime": (tb.Interests(), 10),
    "steam": (tb.Interests(), 10),
}


def read(folder):
    return [tb.read_ratings(folder / f"{part}.csv") for part in ("train", "test")]


def report(name, scores):
    own = next(iter(scores))
    print(f"{name}: recall {own['recall']:.4f}, NDCG {own['ndcg']:.4f}", flush=True)


def accuracy(given):
    for name, (recipe, n) in SPLITS.items():
        if folder := getattr(given, name):
            train, test = read(folder)
            if name == "ml1m_random":  # no forecast, so it is judged without times
                train = pd.read_csv(folder / "train.csv").drop(columns="time")
            report(f"{name}, {recipe.label()}", recipe.fit(train).evaluate_lists(test, n))
            if recipe.ahead == 1:
                report(f"{name}, as published", as_published(recipe, folder).evaluate_lists(test))
    if given.ml1m:
        train, test = tb.read_ratings(given.ml1m).split_at("2000-12-29")
        for recipe in (tb.Interests(), tb.Popular(), tb.Popular(recent=False)):
            report(f"ml1m at a date, {recipe.label()}", recipe.fit(train).evaluate_lists(test))


def as_published(recipe, folder):
    """The papers learn nothing from a user's last training item, which is only given as input."""
    rows = pd.read_csv(folder / "train.csv")
    model = recipe.fit(rows[rows.duplicated("user", keep="last")])
    contents = model.contents
    whole = tb.read_ratings(rows[rows["item"].isin(contents.catalogue.id_values)])
    history = History.of(whole, contents.users, contents.catalogue.ids, contents.scale, Threads(1))
    return model.of(recipe, dataclasses.replace(contents, history=history))


def ladder(given):
    for name, (_, n) in SPLITS.items():
        if folder := getattr(given, name):
            train, test = read(folder)
            for recipe in (tb.Popular(), tb.IALS(), tb.EASE(), tb.Watch()):
                seconds, model = quickest(lambda recipe=recipe, train=train: recipe.fit(train), 1)
                report(f"{name}, {recipe.name}, {seconds:.1f} s", model.evaluate_lists(test, n))


def implicit_lists(rows, n, **settings):
    """Return the seconds that `implicit` takes to fit and to make all lists, and the lists."""
    from implicit.cpu.als import AlternatingLeastSquares

    matrix = csr_matrix((np.ones(len(rows), np.float32), (rows["user"], rows["item"])))
    users, began = np.arange(matrix.shape[0]), time.perf_counter()
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(random_state=0, **settings)
        model.fit(matrix, show_progress=False)
        fitted = time.perf_counter()
        items, _ = model.recommend(users, matrix, n)
    lists = {"user": np.repeat(users, n), "item": items.ravel()}
    return fitted - began, time.perf_counter() - fitted, lists


def speed(given):
    if given.gowalla:
        rows, (train, test) = pd.read_csv(given.gowalla / "train.csv"), read(given.gowalla)
        settings = {"factors": 256, "regularization": given.regularization, "alpha": given.alpha}
        fit, listing, lists = implicit_lists(rows, 20, iterations=15, **settings)
        scores = tb.evaluate_lists(lists, test, 20, train=train)
        report(f"implicit {settings}, {fit:.1f} s + {listing:.1f} s", scores)
        for recipe in (tb.Watch(), tb.IALS(factors=192)):
            own_fit, model = quickest(lambda recipe=recipe: recipe.fit(train), 2)
            own, _ = quickest(lambda model=model: model.recommend_all(20, reasons=False), 2)
            shares = (
                f"{own_fit / fit:.2f} of its fit, {(own_fit + own) / (fit + listing):.2f} of both"
            )
            times = f"{own_fit:.1f} s + {own:.1f} s: {shares}"
            report(f"{recipe.label()}, {times}", model.evaluate_lists(test, 20))
    if given.ml1m_latest:
        train, _ = read(given.ml1m_latest)
        print(f"ml1m, watch: {quickest(lambda: tb.Watch().fit(train), 2)[0]:.2f} s to fit")
        one_list("ml1m", tb.Interests().fit(train))


def one_list(name, model):
    users = model.contents.user_values[:: len(model.users) // 300].tolist()
    seconds, _ = quickest(lambda: [model.recommend(user) for user in users], 3)
    print(f"{name}: one list with reasons takes {1e3 * seconds / len(users):.2f} ms")


def scale(given):
    """Made-up clicks over 500,000 items, in which one user has 50,000."""
    generator, rows = np.random.default_rng(0), given.rows
    users = np.append(generator.integers(1, rows // 25, size=rows), np.zeros(50_000, int))
    items = (500_000 * generator.random(len(users)) ** 3 + users % 100 * 5000).astype(int) % 500_000
    clicks = tb.read_ratings({"user": users, "item": items, "time": np.arange(len(users)) + 10**9})
    del users, items
    seconds, model = quickest(lambda: tb.Watch().fit(clicks), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{len(clicks):,} clicks on {len(model.items):,} items: {seconds:.0f} s, {peak:.1f} GB")
    one_list("500,000 items", model)
    print(f"the user of 50,000 clicks: {1e3 * quickest(lambda: model.recommend(0), 3)[0]:.1f} ms")


def sasrec(given):
    script = Path(__file__).with_name("sasrec.py")
    command = [given.rectools, script, given.beauty, str(given.epochs)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    peer, (train, test) = json.loads(output.splitlines()[-1]), read(given.beauty)
    seconds, model = quickest(lambda: tb.Watch(ahead=1).fit(train), 3)
    report(f"watch, {seconds:.2f} s", model.evaluate_lists(test))
    times = (
        f"{peer['seconds']:.0f} s for {given.epochs} epochs, {peer['seconds'] / seconds:.0f} times"
    )
    report(f"SASRec, {times} as long", tb.evaluate_lists(peer["lists"], test, train=train))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, ladder, speed, scale, sasrec)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for split in (*SPLITS, "ml1m"):
        parser.add_argument(f"--{split.replace('_', '-')}", type=Path)
    parser.add_argument("--only", choices=parts, default="accuracy")
    parser.add_argument("--regularization", type=float, default=50, help="of implicit")
    parser.add_argument("--alpha", type=float, default=40, help="of implicit")
    parser.add_argument("--rectools", help="a Python that has rectools[torch]")
    parser.add_argument("--epochs", type=float, default=0.2, help="of SASRec")
    parser.add_argument("--rows", type=int, default=5_000_000, help="of the made-up clicks")
    arguments = parser.parse_args()
    parts[arguments.only](arguments)
