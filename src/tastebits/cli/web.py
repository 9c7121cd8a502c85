"""The command that shows a model as a page."""

from typing import Annotated, Any

import typer

import tastebits as tb
from tastebits.cli import options, output
from tastebits.cli.options import AsJson, ModelFile, Reading

_PICTURES = "Pictures"
ReportFile = Annotated[
    str | None,
    typer.Option(
        "--report", metavar="FILE", help="Write a page of charts.", rich_help_panel=_PICTURES
    ),
]
ChartsFolder = Annotated[
    str | None,
    typer.Option(
        "--charts", metavar="FOLDER", help="Write each chart as a file.", rich_help_panel=_PICTURES
    ),
]
ChartFormat = Annotated[
    str, typer.Option("--chart-format", help="svg or png.", rich_help_panel=_PICTURES)
]


@options.with_reading_options
def report(
    model: ModelFile,
    reading: Reading,
    path: Annotated[
        str, typer.Option("-o", "--output", metavar="FILE", help="The HTML page to write.")
    ],
    test: Annotated[
        str | None,
        typer.Option(metavar="RATINGS", help="Held-out ratings or events, to score the model on."),
    ] = None,
    title: Annotated[str | None, typer.Option(help="The page's heading.")] = None,
    charts: ChartsFolder = None,
    chart_format: ChartFormat = "svg",
    as_json: AsJson = False,
) -> None:
    """Write one page that shows a model. It works offline, and holds no user's id or history.

    Example: tastebits report movies.tbits -o report.html --test test.csv
    """
    check_pictures(path, charts, chart_format, model, test)
    loaded = tb.load(model)
    held_out = options.read_held_out(test, reading) if test else None
    save_pictures(loaded, path, charts, chart_format, test=held_out, title=title)
    if as_json:
        output.print_json({"file": path, "charts": charts})


def check_pictures(path: str | None, charts: str | None, kind: str, *inputs: str | None) -> None:
    """Refuse, before any work, a page or charts that could not be written."""
    from tastebits.web import chart_library

    if path == "-":
        raise tb.InputError("a report is written to a file; name one, such as report.html")
    if path is not None:
        from tastebits.web.report import check_page

        options.check_output(path, *inputs)
        check_page(path)
        chart_library.start()
    if charts is not None:
        from tastebits.web.report import check_charts

        check_charts(charts, kind)
    elif kind != "svg":
        raise tb.InputError("--chart-format needs --charts FOLDER")


def save_pictures(shown: Any, path: str | None, charts: str | None, kind: str, **how: Any) -> None:
    """Write whichever of the page and the charts was asked for, and say so on standard error."""
    if path is None and charts is None:
        return
    from tastebits.compute.progress import notice
    from tastebits.data.display import show
    from tastebits.web.report import report as make_report

    made = make_report(shown, path, **how)
    if path is not None:
        notice(show(f"Wrote {path} ({output.size_in_words(len(made.html.encode()))})."))
    if charts is not None:
        notice(show(f"Wrote {len(made.save_charts(charts, kind))} charts into {charts}."))
