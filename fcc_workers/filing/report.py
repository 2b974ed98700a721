"""The verdict as one page that needs no network."""

from jinja2 import Environment, PackageLoader, StrictUndefined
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


def page(tx: Connection, verdict: Verdict) -> str:
    return _TEMPLATES.get_template("report.html").render(
        verdict=verdict,
        wording=wording,
        as_of=verdict.as_of.astimezone(zone(verdict.terms.timezone)),
        plots=[(scope, plots(tx, scope)) for scope in verdict.scopes],
        grid=grid(verdict),
    )
