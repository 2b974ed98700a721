"""The declared schema. A test holds the migrations equal to it."""

from fcc_models.tables.access import accounts, audit, sessions
from fcc_models.tables.alerting import alerts, events, findings, ongoing_problems, reviews
from fcc_models.tables.base import metadata
from fcc_models.tables.filings import filings
from fcc_models.tables.jobs import job_files, jobs
from fcc_models.tables.kept import result_counts, summaries
from fcc_models.tables.lifecycle import activations, campaigns, history, locations, revisions
from fcc_models.tables.prober import probed_activations, probed_devices, probes
from fcc_models.tables.reported import dead_letters, results
from fcc_models.tables.work import commands, deferred_reports, failures, requests, ticks

__all__ = [
    "accounts",
    "activations",
    "alerts",
    "audit",
    "campaigns",
    "commands",
    "dead_letters",
    "deferred_reports",
    "events",
    "failures",
    "filings",
    "findings",
    "history",
    "job_files",
    "jobs",
    "locations",
    "metadata",
    "ongoing_problems",
    "probed_activations",
    "probed_devices",
    "probes",
    "requests",
    "result_counts",
    "results",
    "reviews",
    "revisions",
    "sessions",
    "summaries",
    "ticks",
]
