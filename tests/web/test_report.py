import html
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import altair
import numpy as np
import pytest
from scipy.spatial import ConvexHull

import tastebits as tb
from tastebits.storage.reindex import reindex
from tastebits.web.charts.comparison import Measure, ladder
from tastebits.web.interest_map import InterestMap
from tastebits.web.item_map import ItemMap
from tastebits.web.report import report
from tastebits.web.wording import shorten
from tests.contract.recipes import RECIPES
from tests.web import books

COLUMNS = ("user", "item", "rating", "time")


def data_of(made):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', made.html, re.S)[1])


def text_of(made):
    return html.unescape(made.html[made.html.index("<body>") : made.html.index('<script id="data')])


def rows_of(made, chart):
    return made.charts[chart].data["rows"]


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.name)
def test_every_family_has_a_report(recipe, split):
    model = recipe.fit(split[0])
    name, has_stars, made = recipe.name, model.predicts_ratings, report(model, test=split[1])
    assert ("Try a taste" in text_of(made)) == (name in ("bits", "bar"))
    assert {"map", "ratings-by-user", "ladder" if has_stars else "lists"} <= set(made.charts)
    assert ("ratings-by-value" in made.charts) == has_stars


def test_a_card_shows_what_the_model_says(bit_model):
    made = report(bit_model)
    for taste in bit_model.tastes():
        card = text_of(made).split(f'id="bit-{taste["bit"]}"')[1].split("</article>")[0]
        assert f"on for {taste['share']:.0%} of users" in card
        assert all(item["title"] in card for item in taste["top"] + taste["bottom"])
    known = bit_model.contents.catalogue.well_known
    weights = bit_model.weights()["bit_1"][known]
    columns = bit_model.contents.catalogue.table.columns
    for row in rows_of(made, "bit-1-genres"):
        members = [row["label"] in text.split("|") for text in columns["genres"][known]]
        assert row["value"] == pytest.approx(weights[members].mean(), abs=1e-4)
    for row in rows_of(made, "bit-1-decades"):
        members = columns["year"][known] // 10 * 10 == int(row["label"][:4])
        assert row["value"] == pytest.approx(weights[members].mean(), abs=1e-4)
    assert sum(row["items"] for row in rows_of(made, "bit-1-weights")) == known.sum()


def test_error_is_shown_only_on_held_out_ratings(bit_model, split):
    train, test = split
    assert "RMSE" not in text_of(report(bit_model))
    made = report(bit_model, test=test)
    expected = [model.evaluate(test).rmse for model in (bit_model, tb.Baseline().fit(train))]
    assert [row["value"] for row in rows_of(made, "ladder")] == pytest.approx(expected)
    assert "held-out RMSE" in text_of(made)
    mixed = {name: [*train.to_table()[name][:50], *test.to_table()[name]] for name in COLUMNS}
    leaky = report(bit_model, test=mixed)
    assert rows_of(leaky, "ladder") == rows_of(made, "ladder") and "Left out 50" in text_of(leaky)
    with pytest.raises(tb.InputError, match="nothing is held out"):
        report(bit_model, test=train)


def test_the_data_charts_count_the_training_ratings(bit_model, split):
    made, ratings = report(bit_model), split[0].values
    shares = {float(row["label"]): row["value"] for row in rows_of(made, "ratings-by-value")}
    assert shares == pytest.approx({x: np.mean(ratings == x) for x in np.unique(ratings)})
    assert sum(row["value"] for row in rows_of(made, "ratings-by-user")) == len(bit_model.users)
    for chart in ("mean-over-time", "mean-by-age"):
        means = [row["y"] for row in rows_of(made, chart)]
        assert min(means) < ratings.mean() < max(means)


def test_counts_are_shown_in_ranges(book_model):
    made, lengths = report(book_model), book_model.contents.history.lengths
    for row in rows_of(made, "ratings-by-user"):
        low, high = map(int, row["label"].split("\N{EN DASH}"))
        assert row["value"] == np.count_nonzero((low <= lengths) & (lengths <= high))
    assert rows_of(made, "ratings-by-item")[0] == {"label": "1\N{EN DASH}9", "value": 1}


def test_an_interests_card_shows_what_the_model_says(book_model):
    made, bits = report(book_model), book_model.bits()
    for row in book_model.interests():
        card = text_of(made).split(f'id="interest-{row["interest"]}"')[1].split("</article>")[0]
        assert row["name"] in card and f"<b>{row['into']:.0%}</b>" in card
        assert all(title in card for title in row["titles"][:6])
        shelf = books.SHELVES.index(row["labels"][0])
        bar = rows_of(made, f"interest-{row['interest']}-labels")[0]
        share = np.mean([item // books.SHELF == shelf for item in row["items"]])
        assert (bar["label"], bar["value"]) == (row["labels"][0], pytest.approx(share, abs=1e-3))

        also, avoided = re.split("often cool on|seldom into", card.split("also into")[1])
        assert books.SHELVES[shelf ^ 1] in also and books.SHELVES[(shelf + 3) % 6] in avoided
        partner = bits[f"bit_{2 * books.interest_of(book_model, books.SHELVES[shelf ^ 1])}"]
        own = bits[f"bit_{2 * row['interest']}"] == 1
        shown = [int(x) / 100 for x in re.search(r"(\d+)% vs (\d+)%", also).groups()]
        assert shown == pytest.approx([partner[own].mean(), partner.mean()], abs=0.0051)


def test_the_regions_fill_the_map_and_kin_are_neighbours(book_model):
    regions = InterestMap.of(book_model.contents.learned, 7)
    areas = [ConvexHull(outline).volume for outline in regions.outlines]
    assert sum(areas) == pytest.approx(1) and min(areas) > 0.1
    for shelves in zip(books.SHELVES[::2], books.SHELVES[1::2], strict=True):
        a, b = (regions.outlines[books.interest_of(book_model, shelf)] for shelf in shelves)
        assert np.isclose(a[:, None], b).all(2).any()


@pytest.mark.parametrize(
    "recipe", [tb.Interests(interests=6), tb.Bits(bits=2, epochs=5), tb.MF(epochs=3), tb.Watch()],
    ids=lambda recipe: recipe.name,
)  # fmt: skip
def test_nothing_is_said_of_an_item_that_few_have_met(recipe):
    model = recipe.fit(tb.read_ratings(books.rows(), items=books.item_table()))
    made = report(model)
    assert books.SECRET_TITLE not in made.html and "leaves out 1 item." in text_of(made)
    assert data_of(made).get("trial") == data_of(report(model.shareable())).get("trial")
    assert made.charts["map"].data == report(model.shareable()).charts["map"].data


def test_no_chart_of_the_data_moves_with_the_stars_of_rare_items():
    def charts(stars):
        """Twelve people have each rated three old books that nobody else has."""
        rows, items = books.rows(), books.item_table()
        for item in range(2000, 2036):
            added = (item % 12, item, stars, 10**9 + 3 * 10**8), (item, f"Old {item}", "", 1900)
            for table, values in zip((rows, items), added, strict=True):
                for column, value in zip(table.values(), values, strict=True):
                    column.append(value)
        return report(tb.Baseline().fit(tb.read_ratings(rows, items=items)))

    high, low = charts(5.0), charts(1.0)
    for name in ("mean-over-time", "mean-by-age", "ratings-by-item"):
        assert rows_of(high, name) == [pytest.approx(row) for row in rows_of(low, name)]


def test_each_absent_section_says_why(book_model, click_model):
    def absent(made):
        return re.sub("<.*?>", "", text_of(made).partition('id="absent"')[2])

    bare = {name: books.rows()[name] for name in COLUMNS[:3]}
    for shown, lines in [
        (
            tb.Baseline().fit(bare),
            ["No interests or bits", "no times", "without test", "No titles"],
        ),
        (tb.Bits(bits=2, epochs=3).fit(bare), ["no genres", "years are missing"]),
        (click_model, ["events alone", "no genres or other labels"]),
        (book_model.shareable(), ["a shared model has none", "holds no user's history"]),
    ]:
        assert [line for line in lines if line not in absent(report(shown))] == []
    assert absent(report(book_model)).count("No ") == 1


def test_joiners_stay_in_titles():
    title = "\u0645\u06cc\u200c\u0631\u0648\u0645 \U0001f469\u200d\U0001f680"
    assert shorten(title) == title and "\x1b" not in shorten("\x1b[31m")


def test_no_mean_is_drawn_from_one_persons_ratings():
    rows = {"user": [1] * 400, "item": range(400), "rating": [1, 5] * 200}
    rows = {name: list(values) for name, values in rows.items()}
    rows["time"] = [10**9 + 10**7 * (at // 100) for at in range(400)]
    assert "mean-over-time" not in report(tb.Baseline().fit(rows)).charts


def test_it_holds_no_user(hostile_model):
    assert "private-user" not in report(hostile_model).html


def test_a_shared_model_needs_no_history(bit_model, split):
    made = report(bit_model.shareable(), test=split[1])
    assert {"bit-0-weights", "map", "ratings-by-item"} <= set(made.charts)
    assert "ratings-by-user" not in made.charts and "no baseline" in text_of(made)
    assert "RMSE, with all users as strangers" in text_of(made)
    assert "held-out RMSE" not in text_of(made)
    assert "held" not in made.charts["ladder"].to_svg().lower()


@pytest.mark.parametrize("recipe", [tb.Bits(bits=2, epochs=5), tb.Baseline()])
@pytest.mark.parametrize("count", [1, 6])
def test_a_few_bare_ratings_are_enough(recipe, count):
    rows = {"user": [1, 1, 2, 2, 3, 3], "item": [1, 2, 2, 3, 1, 3], "rating": [5, 1, 2, 4, 3, 3]}
    made = report(recipe.fit({name: values[:count] for name, values in rows.items()}))
    assert "no item has 10 users" in text_of(made) and "map" not in made.charts


def test_the_size_is_bounded_at_200_000_items(bit_model):
    count, random = 200_000, np.random.default_rng(0)
    contents = bit_model.shareable().contents
    contents = reindex(contents, "items", random.integers(len(contents.catalogue), size=count))
    contents = replace(contents, catalogue=replace(contents.catalogue, id_values=np.arange(count)))
    made = report(tb.Model.of(bit_model.recipe, contents))
    assert len(data_of(made)["trial"]["items"]["ids"]) == 5000
    assert len(made.html.encode()) < 2_000_000


def test_near_on_the_map_means_alike(bit_model):
    item_map = ItemMap(bit_model)
    vectors = bit_model.contents.predictor.item_vectors()[item_map.items]
    distances = [np.linalg.norm(x[:, None] - x, axis=2).ravel() for x in (vectors, item_map.places)]
    assert np.corrcoef(*distances)[0, 1] > 0.7


def test_a_comparison_has_its_charts(comparison):
    made = report(comparison)
    names = {"ladder", "rmse-by-parameters", "curves", "solvers", "sweep-factors", "lists"}
    assert names <= set(made.charts)
    errors = sorted(row["rmse"] for row in comparison if row["rmse"])
    assert [row["value"] for row in rows_of(made, "ladder")] == errors
    solvers = {re.search(r"solver=(\w+)", row["series"])[1] for row in rows_of(made, "solvers")}
    assert solvers == {"sgd", "gd"}


def test_a_comparison_explains_itself(comparison, split):
    made = report(comparison)
    text = text_of(made)
    assert f"<dd>{len(split[0]):,}</dd>" in text and "Held out: the given test ratings" in text
    terms = re.findall("<dt>(.*?)</dt> <dd>.", text.partition('id="terms"')[2])
    assert {"baseline", "watch", "mf", "popularity", "RMSE", "NDCG", "gain", "MRR"} <= set(terms)
    for name in ("rmse-by-parameters", "rmse-by-seconds", "curves"):
        assert "(log scale)" in made.charts[name].to_svg()


def test_a_comparison_on_clicks_goes_by_the_lists(click_model):
    made = report(tb.compare(["popular", "ease"], click_model.ratings(), folds=2, n=[5, 20]))
    assert {"lists", "ndcg-by-seconds"} <= set(made.charts) and "RMSE" not in text_of(made)
    assert "The best NDCG at 5" in text_of(made) and "dealt into 2 folds" in text_of(made)


def looks_of(chart):
    encoding = chart.drawing["layer"][0]["encoding"]
    colours, dashes = encoding["color"]["scale"], encoding["strokeDash"]["scale"]
    looks = zip(colours["range"], dashes["range"], strict=True)
    return dict(zip(colours["domain"], looks, strict=True))


def test_a_model_looks_the_same_in_every_chart(comparison):
    charts = report(comparison).charts
    curves, solvers = looks_of(charts["curves"]), looks_of(charts["solvers"])
    assert curves == looks_of(charts["curves-by-time"])
    descents = sorted((r for r in comparison if "=gd" in r["model"]), key=lambda r: r["rmse"])
    dots = charts["rmse-by-seconds"].drawing["layer"][0]["encoding"]["color"]["scale"]
    for model in (row["model"] for row in descents):
        assert solvers[model] == curves[model]
        assert dots["range"][dots["domain"].index(model)] == curves[model][0]
    [swept] = [look for line, look in looks_of(charts["sweep-factors"]).items() if "=gd" in line]
    assert swept == curves[descents[0]["model"]]


def test_a_sweep_keeps_models_of_one_family_apart(comparison):
    points = [(row["series"], row["x"]) for row in rows_of(report(comparison), "sweep-factors")]
    assert len(set(points)) == len(points) >= 4


def test_a_study_explains_every_line(study):
    made = report(study)
    for name in ("rmse-by-step", "rmse-by-cover", "rmse-by-bits", "cover-by-items"):
        chart = made.charts[name]
        assert set(chart.key) == {row["series"] for row in rows_of(made, name)}
        for meaning in chart.key.values():
            assert meaning in text_of(made)
            assert meaning in " ".join(chart.to_dict()["title"]["subtitle"])


def test_a_study_has_the_papers_figures(study):
    made = report(study)
    assert {"movement-by-step", "rmse-by-step", "rmse-by-cover", "rmse-by-bits"} <= set(made.charts)
    drawn, measured = rows_of(made, "rmse-by-cover")[0], study["cover"][0]
    assert drawn["high"] == pytest.approx(measured["held_out_rmse"] + measured["held_out_sd"])
    assert list(report({"items": study["items"]}).charts) == ["cover-by-items"]


@pytest.mark.parametrize("name", ["book_model", "bit_model", "comparison", "study"])
def test_every_chart_is_valid_and_saves_as_svg(name, request, tmp_path):
    made = report(request.getfixturevalue(name))
    for chart, path in zip(made.charts.values(), made.save_charts(tmp_path), strict=True):
        altair.Chart.from_dict(chart.to_dict())
        assert chart.title in " ".join(ElementTree.parse(path).getroot().itertext())


def test_a_bits_picture_says_whose_it_is_and_what_its_axes_are(bit_model):
    charts = report(bit_model.with_bit_name(1, "Westerns over Poetry")).charts
    axes = {"genres": "Label", "decades": "Decade", "weights": "Items"}
    for kind, axis in axes.items():
        texts = list(ElementTree.fromstring(charts[f"bit-1-{kind}"].to_svg()).itertext())
        assert {"Bit 1: Westerns over Poetry", axis} <= set(texts)
        assert any(re.match("(Mean w|W)eight", text) for text in texts)


def test_markup_stays_text_in_pictures(hostile_model, tmp_path):
    chart = report(hostile_model).charts["map"]
    picture = ElementTree.fromstring(chart._repr_svg_())
    assert "</script><b" in "".join(picture.itertext())
    assert not [node for node in picture.iter() if node.get("id") == "injected"]
    chart.save(tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_bad_input_is_refused(bit_model, comparison, split, tmp_path):
    (tmp_path / "file").touch()
    for call, cause in [
        (lambda: report(tb.Bits()), "needs a fitted model"),
        (lambda: report({"steps": 1}), "that `study` returned"),
        (lambda: report(comparison, test=split[1]), "only a model's"),
        (lambda: report(bit_model, tmp_path / "no" / "r.html"), "no folder"),
        (lambda: report(bit_model, tmp_path / "r.pdf"), "name it r.html"),
        (lambda: report(bit_model).save(tmp_path / "r.png"), "cannot be written as .png"),
        (lambda: report(bit_model).save_charts(tmp_path, "gif"), "svg or png"),
        (lambda: report(bit_model).save_charts(tmp_path / "file"), "not a folder"),
    ]:
        with pytest.raises(tb.InputError, match=cause):
            call()


def test_an_interval_that_reaches_zero_is_drawn_to_zero():
    figures = {"model": "watch", "ndcg": 0.02, "ndcg_low": 0.0, "ndcg_high": 0.05}
    [rung] = ladder([figures], Measure("ndcg")).data["rows"]
    assert (rung["low"], rung["high"]) == (0, 0.05)
