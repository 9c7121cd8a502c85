"""A report: one self-contained page, and its charts."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from tastebits.api.model import Model
from tastebits.data.files import PathLike, check_writable, expanded, replacing
from tastebits.data.table import Table
from tastebits.errors import InputError
from tastebits.evaluation.compare import Comparison
from tastebits.web import chart_library, pages
from tastebits.web.charts.chart import Chart, check_format
from tastebits.web.experiment_pages import comparison_page, study_page
from tastebits.web.model_page import model_page


class Report:
    """A page that works offline. A notebook shows it inline.

    Attributes:
        charts: Each chart by its name. One shows in a notebook too, and saves as SVG or PNG.
    """

    def __init__(self, template: str, charts: Iterable[Chart], **context: Any) -> None:
        self.charts = {chart.name: chart for chart in charts}
        self._template, self._context = template, context

    def __repr__(self) -> str:
        return f"<Report: {self._context['title']}, {len(self.charts)} charts>"

    @cached_property
    def html(self) -> str:
        """Return the whole page."""
        return pages.render(self._template, charts=self.charts.values(), **self._context)

    def save(self, path: PathLike) -> None:
        """Write the page as one HTML file.

        Args:
            path: The file, whose name ends in .html.

        Raises:
            InputError: The name does not end in .html, or the file cannot be written.
        """
        check_page(path)
        with replacing(path) as draft:
            draft.write_bytes(self.html.encode())

    def save_charts(self, folder: PathLike, format: str = "svg") -> list[Path]:
        """Write each chart into a folder, as NAME.svg or NAME.png.

        Args:
            folder: It is made if need be. Files of these names are replaced.
            format: "svg" or "png".

        Returns:
            The files.

        Raises:
            InputError: The format is another, or the folder cannot be written.
        """
        target = check_charts(folder, format)
        target.mkdir(exist_ok=True)
        paths = [target / f"{name}.{format.lower()}" for name in self.charts]
        for chart, path in zip(self.charts.values(), paths, strict=True):
            chart.save(path)
        return paths

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        return (
            f'<iframe title="tastebits report" sandbox="allow-scripts" '
            f'style="width:100%;height:820px;border:0" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def report(
    model: Model | Comparison | Mapping[str, Table],
    path: PathLike | None = None,
    test: Any = None,
    *,
    title: str | None = None,
    credit: str | None = None,
) -> Report:
    """Make the report of a model, of a comparison or of a study.

    It holds no user's id or history, and nothing that was learned about an item, or a pair of
    items, from fewer than ten users.

    Args:
        model: A fitted model, or what `compare` or `study` returned.
        path: Where to write the page, if anywhere.
        test: Held-out ratings or events, for a model's score beside that of a simple one.
        title: The page's heading.
        credit: A line under the heading, such as where the ratings came from.

    Returns:
        The report, with its charts.

    Raises:
        InputError: `path` is no HTML file that can be written, or all of `test` was trained on.

    Examples:
        >>> import tastebits as tb
        >>> made = tb.report(tb.Baseline().fit(tb.generate(users=200, items=60, ratings=4000)))
        >>> made.charts["ratings-by-user"]
        <Chart ratings-by-user: Ratings by user>
    """
    if path is not None:
        check_page(path)
        chart_library.start()
    if isinstance(model, Model):
        page = model_page(model, test)
    elif test is not None:
        raise InputError("only a model's report takes held-out ratings")
    elif isinstance(model, Comparison):
        page = comparison_page(model)
    elif isinstance(model, Mapping):
        page = study_page(model)
    else:
        raise InputError(
            f"a report needs a fitted model, a comparison or a study, not {type(model).__name__}"
        )
    page |= {"title": title or page["title"], "credit": credit}
    made = Report(**page)
    if path is not None:
        made.save(path)
    return made


def check_page(path: PathLike) -> None:
    """Refuse a name under which the page would not open, or a file that cannot be written."""
    ending = Path(path).suffix
    if ending.lower() not in ("", ".html", ".htm"):
        raise InputError(
            f"a report is a web page, and cannot be written as {ending}; name it "
            f"{Path(path).stem}.html. For a PDF, print that page from a browser. Its charts can "
            "also be saved as svg or png"
        )
    check_writable(path)


def check_charts(folder: PathLike, format: str) -> Path:
    """Return the folder for charts, or say why they cannot be saved. Call before long work."""
    check_format(format)
    target = expanded(folder)
    if target.exists() and not target.is_dir():
        raise InputError(f"cannot put charts into {folder}: it is not a folder")
    check_writable(target / f"chart.{format}" if target.exists() else target)
    return target
