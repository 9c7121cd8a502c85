import csv
import json

import numpy as np
import pytest

import tastebits as tb
from tastebits.cli.app import app
from tastebits.data import demo


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "command", [entry.callback.__name__.replace("_", "-") for entry in app.registered_commands]
)
def test_each_commands_help_has_an_example(run, command):
    assert f"Example: tastebits {command}" in run(command, "--help").out


def test_from_generated_ratings_to_a_held_out_error(run):
    run("generate", "--users", 200, "--items", 60, "--ratings", 5000, "-o", "r.csv")
    facts = run("inspect", "r.csv", "--json").json()
    assert (facts["ratings"], facts["users"], facts["items"]) == (5000, 200, 60)
    parts = run("split", "r.csv", "--latest", 2, "-o", "parts", "--json").json()
    assert sum(part["rows"] for part in parts[:2]) == 5000
    fitted = run(
        "fit",
        "parts/train.csv",
        "--items",
        "r.items.csv",
        "--bits",
        2,
        "--set",
        "epochs=9",
        "-o",
        "m.tbits",
    )
    assert "Read 4," in fitted.err
    expected = tb.Bits(bits=2, epochs=9).fit(
        tb.read_ratings("parts/train.csv", items="r.items.csv")
    )
    errors = run("evaluate", "m.tbits", "parts/test.csv", "--ranking", "--json").json()
    assert errors["rmse"] == expected.evaluate("parts/test.csv").rmse
    assert errors["ranking"][1]["model"] == "popularity"
    assert "were trained on" in run("evaluate", "m.tbits", "r.csv").err
    assert "were trained on" not in run("evaluate", "m.tbits", "parts/test.csv").err


def test_predict_keeps_the_order_and_flags_strangers(run, files, bit_model):
    (files / "pairs.csv").write_text("user,item\n7,3\nnobody,3\n2,9\n7,3\n")
    assert (
        "1 of 4 pairs"
        in run("predict", "m.tbits", "pairs.csv", "-o", "out.csv", "--interval", 0.8).err
    )
    rows = rows_of(files / "out.csv")
    assert [row["known_user"] for row in rows] == ["true", "false", "true", "true"]
    expected = bit_model.predict([7, "nobody", 2, 7], [3, 3, 9, 3])
    np.testing.assert_allclose([float(row["prediction"]) for row in rows], expected)
    assert all(float(row["low"]) < float(row["prediction"]) <= float(row["high"]) for row in rows)


def test_netflix_files_hold_out_the_probe_and_get_a_submission(run, tmp_path):
    run("generate", "--users", 200, "--items", 40, "--layout", "netflix", "-o", "prize")
    whole = tb.read_ratings("prize")
    fitted = run("fit", "prize", "--model", "baseline", "-o", "m.tbits", "--json").json()
    assert fitted["ratings"] == (~whole.held_out).sum()
    errors = run("evaluate", "m.tbits", "prize", "--json").json()
    assert errors["ratings"] == whole.held_out.sum()
    assert (
        run("compare", "prize", "--model", "baseline", "--json").json()["models"][0]["rmse"]
        == errors["rmse"]
    )
    run("predict", "m.tbits", "prize/qualifying.txt", "-o", "submission.txt")
    asked, given = (
        (tmp_path / name).read_text().split() for name in ("prize/qualifying.txt", "submission.txt")
    )
    assert all(
        a == b if a.endswith(":") else 1 <= float(b) <= 5 for a, b in zip(asked, given, strict=True)
    )


@pytest.mark.parametrize(
    ("arguments", "ask"),
    [
        ("tastes m.tbits", lambda model: model.tastes().to_dicts()),
        ("profile m.tbits --user 4", lambda model: model.profile(4).to_dicts()),
        ("audience m.tbits --bit 1 --off 0", lambda model: model.audience(1, 0, n=5).summary()),
        ("audience m.tbits --bit 1 --segments", lambda model: model.segments([1]).to_dicts()),
        ("explain m.tbits --user 4 --item 9", lambda model: model.explain(4, 9).summary()),
        (
            "recommend m.tbits --user 4 --year 1990- --deny 7",
            lambda model: model.recommend(4, year=(1990, None), deny=7).to_dicts(),
        ),
        ("similar m.tbits --item 9 -n 3", lambda model: model.similar(9, 3).to_dicts()),
    ],
)
def test_a_question_gets_pythons_answer_as_json_and_as_a_table(
    run, files, bit_model, arguments, ask
):
    assert run(*arguments.split(), "--json").json() == json.loads(json.dumps(ask(bit_model)))
    assert len(run(*arguments.split()).out.splitlines()) > 2


def test_lists_for_all_and_for_a_newcomer(run, files, bit_model):
    (files / "deny.txt").write_bytes("1\r\n2\r\n".encode("utf-16"))
    run("recommend", "m.tbits", "--all", "-n", 3, "--deny", "@deny.txt", "-o", "all.csv")
    expected = bit_model.recommend_all(3, deny=[1, 2])
    assert [int(row["item"]) for row in rows_of(files / "all.csv")] == expected["item"].tolist()
    (files / "mine.csv").write_text("item,rating\n1,5\n2,1\nLost Film,4\n")
    served = run("recommend", "m.tbits", "--ratings", "mine.csv", "--json")
    assert "line 4: Lost Film" in served.err
    assert served.json() == bit_model.for_new_user({1: 5, 2: 1}).recommend().to_dicts()


def test_a_model_is_edited_in_place(run, files):
    run(
        "steer",
        "m.tbits",
        "--bit",
        1,
        "--user",
        4,
        "--on",
        "--name",
        "[bold]Mine\x1b[0m",
        "-o",
        "m.tbits",
    )
    run("update", "m.tbits", "test.csv", "-o", "m.tbits")
    run("forget", "m.tbits", "--user", 9, "-o", "m.tbits")
    shown = run("profile", "m.tbits", "--user", 4).out
    assert "set by hand" in shown and "[bold]Mine" in shown and "\x1b" not in shown
    run("export", "m.tbits", "--bits", "bits.csv", "--weights", "weights.parquet")
    assert len(rows_of(files / "bits.csv")) == 299
    run("share", "m.tbits", "-o", "shared.tbits")
    assert run("info", "shared.tbits", "--json").json()["users"] == 0


def test_compare_and_tune_print_their_tables(run, files):
    shown = run(
        "compare",
        "train.csv",
        "--test",
        "test.csv",
        "--model",
        "mean,baseline",
        "--sweep",
        "shrinkage=1,9",
    )
    assert "baseline(shrinkage=9.0)" in shown.out
    tuned = run(
        "tune", "train.csv", "--model", "baseline", "--sweep", "shrinkage=2,900", "-o", "best.tbits"
    )
    assert "Best, at a validation RMSE" in tuned.out
    assert tb.load("best.tbits").recipe.shrinkage != 900


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit missing.csv -o m.tbits", "missing.csv"),
        ("fit broken.csv -o m.tbits", "broken.csv, line 3"),
        ("fit train.csv -o m.tbits --bits 99", "from 1 to 64"),
        ("fit train.csv -o m.tbits --set bits", "KEY=VALUE"),
        ("fit train.csv -o m.tbits --model nope", "no model 'nope'"),
        ("fit train.csv -o m.tbits --threads 0", "threads must be"),
        ("fit train.csv -o nowhere/m.tbits", "no folder"),
        ("fit train.csv -o train.csv", "named like a table"),
        ("recommend m.tbits --user 1 --allow @test.csv -o test.csv", "would replace the input"),
        ("update m.tbits broken.csv -o m.tbits", "line 3"),
        ("predict m.tbits test.csv -o m.tbits", "would replace the input"),
        ("compare train.csv --events test.csv --per-user test.csv", "would replace the input"),
        ("evaluate m.tbits train.csv --events test.csv --per-user test.csv", "would replace"),
        ("tune train.csv --sweep factors", "--sweep takes"),
        ("tastes train.csv", "not a tastebits model file"),
        ("recommend m.tbits", "one of --user"),
        ("recommend m.tbits --user 1 --year soon", "--year takes"),
        ("recommend m.tbits --user 1 --allow @missing.txt", "missing.txt"),
        ("similar m.tbits --item zzz", "no item"),
        ("explain m.tbits --user 1 --item 1 --time never", "never"),
        ("split train.csv --latest 1 --folds 3 -o parts", "one way to split"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(run, files, arguments, message):
    (files / "broken.csv").write_text("user,item,rating\n1,1,4\n1,2,four\n")
    (files / "clicks.csv").write_text("user,item\n1,1\n")
    before = {path: path.read_bytes() for path in files.iterdir()}
    failed = run(*arguments.split(), status=2)
    assert failed.err.splitlines()[-1].startswith("Error: ") and message in failed.err
    assert {path: path.read_bytes() for path in files.iterdir()} == before


def test_the_demo_says_which_ratings_it_uses(run, monkeypatch):
    shown = run("demo").out
    assert "GroupLens" in shown and "not for me" in shown and "baseline" in shown
    monkeypatch.setattr(demo, "find_spec", lambda name: None)
    generated = run("demo", "--json").json()
    assert "generated, not real" in generated["source"]
    assert generated["held_out"][1]["rmse"] < generated["held_out"][0]["rmse"]
