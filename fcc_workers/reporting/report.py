"""A verdict explained: its words, tables and plots, and all of it as one page that needs no network."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from sqlalchemy import Connection

from fcc_models.api.verdicts import Explanation
from fcc_models.fields import zone
from fcc_models.notices import Audience
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.reporting import wording
from fcc_workers.reporting.grid import grid
from fcc_workers.reporting.plots import plots
from fcc_workers.reporting.response import response
from fcc_workers.reporting.tables import UNITS, tables

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def explain(
    tx: Connection,
    verdict: Verdict,
    *,
    whole: bool = False,
    plots: bool = False,
    html: bool = False,
    audience: Audience = "text",
) -> Explanation:
    """Put a verdict into words. `whole` cuts no list. `tx` must still see the results that it counted."""
    explained = Explanation(
        verdict=response(verdict),
        title=f"{verdict.name}, {verdict.period}",
        as_of=verdict.as_of,
        timezone=verdict.config.timezone,
        has_results=verdict.has_results,
        marks=wording.marks(verdict, audience),
        headline=wording.headline(verdict),
        findings=list(wording.findings(verdict, audience)),
        tables=tables(verdict, whole=whole),
        remarks=list(wording.remarks(verdict, audience)),
        plots=_plots(tx, verdict) if plots or html else {},
        html=None,
    )
    if html:
        explained.html = _TEMPLATES.get_template("report.html").render(
            explained=explained,
            tables=tables(verdict, whole=True),
            config=verdict.config,
            as_of=verdict.as_of.astimezone(zone(verdict.config.timezone)),
            grid=grid(verdict, whole=whole),
        )
    return explained


def _plots(tx: Connection, verdict: Verdict) -> dict[str, str]:
    drawn, template = {}, _TEMPLATES.get_template("plot.html")
    for each in verdict.campaigns:
        for plot in plots(tx, each, verdict.as_of):
            title = f"{plot.kind.title()} by hour" + (f": {each.name}" if verdict.campaigns[1:] else "")
            drawn[title] = template.render(plot=plot, unit=UNITS[plot.kind])
    return drawn
