"""The verdict as one page that needs no network, and its grid for other pages to hold."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from sqlalchemy import Connection

from fcc_models.fields import zone
from fcc_workers.filing import wording
from fcc_workers.filing.grid import grid
from fcc_workers.filing.plots import plots
from fcc_workers.filing.verdict import Verdict

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def grid_html(verdict: Verdict) -> Markup:
    """A table and its key, which `grid_css` styles."""
    return Markup(_TEMPLATES.get_template("grid.html").render(grid=grid(verdict)))


def grid_css() -> str:
    return _TEMPLATES.get_template("grid.css").render()


def page(tx: Connection, verdict: Verdict) -> str:
    return _TEMPLATES.get_template("report.html").render(
        verdict=verdict,
        wording=wording,
        as_of=verdict.as_of.astimezone(zone(verdict.terms.timezone)),
        plots=[(scope, plots(tx, scope)) for scope in verdict.scopes],
        grid=grid_html(verdict),
    )
