"""Speed and latency through the evenings, against their thresholds, as SVG to put inside a page."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from io import StringIO
from itertools import groupby
from threading import Lock
from typing import NamedTuple

from sqlalchemy import Connection, text

from fcc_models.definition import Terms
from fcc_models.expected import HOUR
from fcc_models.fields import zone
from fcc_models.reports import Kind
from fcc_models.verdict import KINDS, pass_percent
from fcc_workers.filing.scope import Scope
from fcc_workers.filing.tally import PLACED, placing, threshold_mbps

MAX_HOURS = 168
_BLUE, _PALE, _RED, _GREY = "#1f5fa8", "#b9d0ea", "#c0362c", "#555555"
_DRAWING = Lock()  # Matplotlib's settings are global, and a web server draws in several threads.

_SPREADS = text(f"""
    SELECT kind, window_number, slot * period / {HOUR} AS hour,
           percentile_disc(CASE kind WHEN 'latency' THEN CAST(:latency AS float8[])
                           ELSE CAST(:speed AS float8[]) END) WITHIN GROUP (ORDER BY measure)
    FROM ({PLACED}) AS placed, LATERAL (
        SELECT CASE kind WHEN 'latency' THEN latency_ms
               ELSE bytes / date_part('epoch', ended_at - started_at) * 8 / 1e6 END AS measure
        WHERE apart IS NULL
    ) AS measured
    WHERE slot IS NOT NULL AND measure IS NOT NULL
    GROUP BY 1, 2, 3
""")


class Spread(NamedTuple):
    """One hour's tests, of all a campaign's locations."""

    hour: datetime
    threshold: float
    low: float
    median: float
    high: float
    deciding: float  # The test that just makes up the share that must pass.


def plots(tx: Connection, scope: Scope) -> dict[Kind, str]:
    """For each kind with tests. They hold no text from users, so a page may take them as they are."""
    spreads: dict[Kind, list[Spread]] = {kind: [] for kind in KINDS}
    rules = scope.terms.rules
    deciding = {"speed": 1 - rules.speed_pass_percent / 100, "latency": rules.latency_pass_percent / 100}
    fractions = {key: [0.05, 0.5, 0.95, fraction] for key, fraction in deciding.items()}
    for revision in scope.measured:
        for kind, number, hour, values in tx.execute(_SPREADS, placing(scope, revision) | fractions):
            starts = scope.windows[number].starts_at + timedelta(hours=hour)
            spreads[kind].append(Spread(starts, _threshold(revision.terms, kind), *values))
    every = {w.starts_at + timedelta(hours=h) for w in scope.windows for k in KINDS for h, _ in w.hours(k)}
    last = max((spread.hour for found in spreads.values() for spread in found), default=None)
    hours = sorted(every)
    until = max(MAX_HOURS, hours.index(last) + 1 if last else 0)
    hours = hours[until - MAX_HOURS : until]
    with _DRAWING:
        return {kind: _draw(kind, found, hours, scope.terms) for kind, found in spreads.items() if found}


def _threshold(terms: Terms, kind: Kind) -> float:
    return terms.rules.latency_ms if kind == "latency" else float(threshold_mbps(terms, kind))


def _draw(kind: Kind, spreads: list[Spread], hours: Sequence[datetime], terms: Terms) -> str:
    from matplotlib import rc_context  # Slow to import, and only needed here.
    from matplotlib.figure import Figure

    # The hours stand side by side, so the days between the evenings take no room.
    place = {hour: index for index, hour in enumerate(hours)}
    shown = sorted(spread for spread in spreads if spread.hour in place)
    x = [place[spread.hour] for spread in shown]
    unit, share = "ms" if kind == "latency" else "Mbit/s", pass_percent(terms.rules, kind)
    thresholds = dict.fromkeys(spread.threshold for spread in shown) or [_threshold(terms, kind)]
    settings = {
        "svg.fonttype": "none",
        "svg.hashsalt": kind,
        "font.size": 9,
        "font.sans-serif": ["DejaVu Sans"],
    }
    with rc_context(settings):  # type: ignore[arg-type]
        figure = Figure(figsize=(9, 2.5))
        axes = figure.add_axes((0.07, 0.12, 0.92, 0.74), xlim=(-0.5, len(hours) - 0.5), ylabel=unit)
        lows, highs = [each.low for each in shown], [each.high for each in shown]
        width = min(9, 400 / len(hours))
        axes.vlines(x, lows, highs, color=_PALE, linewidth=width, label="Middle 90% of tests")
        axes.plot(x, [each.median for each in shown], "_", color=_BLUE, markersize=width, label="Median")
        side = "under" if kind == "latency" else "over"
        label = f"{share:g}% of tests are at or {side}"
        axes.plot(x, [each.deciding for each in shown], "o", color="black", markersize=3.5, label=label)
        for threshold in thresholds:
            axes.axhline(threshold, color=_RED, linestyle="--", label=f"Threshold, {threshold:g} {unit}")
        axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
        ticks = _ticks([hour.astimezone(zone(terms.timezone)) for hour in hours])
        axes.set_xticks([at for at, _ in ticks], [words for _, words in ticks], ha="left")
        axes.grid(axis="x", color="#dddddd")
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(colors=_GREY)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, frameon=False, borderpad=0)
        svg = StringIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + svg.getvalue().partition("<svg")[2]


def _ticks(hours: Sequence[datetime]) -> list[tuple[float, str]]:
    """Where each day starts; within a single day, where each hour does. At most about ten."""
    starts = [next(group) for _, group in groupby(enumerate(hours), lambda each: each[1].date())]
    ticks = [(index - 0.5, f"{hour:%a %b} {hour.day}") for index, hour in starts]
    if len(ticks) == 1:
        ticks = [(index - 0.5, f"{hour:%H:%M:%S}".removesuffix(":00")) for index, hour in enumerate(hours)]
    return ticks[:: len(ticks) // 10 + 1]
