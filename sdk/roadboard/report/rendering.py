"""The Jinja environment, and the report as one offline file."""

import base64
from importlib.metadata import version
from pathlib import Path

import jinja2
from markupsafe import Markup

from roadboard.dataset.images import Images
from roadboard.dataset.truth import Truth
from roadboard.limits import readable_size
from roadboard.metrics.metric import units_note
from roadboard.metrics.weighting import weakest_first
from roadboard.report.charts import curve_chart
from roadboard.report.page_pictures import for_pages, media_type
from roadboard.tracks.diagnostics import Curve, Gallery
from roadboard.tracks.registry import track_named
from roadboard.tracks.result import Result

STYLES = Path(__file__).with_name("styles")
MOST_ROWS = 200
"""Of a table by sequence or image."""


def environment(*more_loaders: jinja2.BaseLoader) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*more_loaders, jinja2.PackageLoader("roadboard.report")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(
        units_note=units_note,
        size=readable_size,
        chart=curve_chart,
        weakest_first=weakest_first,
    )
    templates.tests.update(curve=lambda finding: isinstance(finding, Curve))
    templates.globals.update(MOST_ROWS=MOST_ROWS, zip=zip)
    return templates


def offline_report(result: Result, truth: Truth, gallery: Gallery, sha256: str | None) -> str:
    gallery = for_pages(gallery)

    def source_of(name: str) -> str:
        return f"data:{media_type(name)};base64,{base64.b64encode(gallery.images[name]).decode()}"

    return (
        environment()
        .get_template("offline.html")
        .render(
            result=result,
            track=track_named(result.track),
            truth=truth,
            sha256=sha256,
            has_images=Images.beside(truth.path) is not None,
            scorer_version=version("roadboard"),
            exhibits=gallery.exhibits,
            source_of=source_of,
            styles=Markup((STYLES / "look.css").read_text("utf-8")),
        )
    )
