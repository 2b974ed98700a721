"""The declared schema. A test holds the migrations equal to it."""

from fcc_models.tables.access import accounts, audit, sessions
from fcc_models.tables.alerting import alerts, events, ongoing_problems
from fcc_models.tables.backups import backup_state
from fcc_models.tables.base import metadata
from fcc_models.tables.boxes import boxes, witnessed_speeds
from fcc_models.tables.filings import filing_events, filing_files, filings
from fcc_models.tables.jobs import job_files, jobs
from fcc_models.tables.lifecycle import activations, campaigns, history, locations, revisions
from fcc_models.tables.obligations import declarations, marks, members, obligations, statuses
from fcc_models.tables.prober import probed_activations, probed_devices, probes
from fcc_models.tables.reported import dead_letters, result_counts, results
from fcc_models.tables.work import commands, deferred_reports, failures, requests, ticks

__all__ = [
    "accounts",
    "activations",
    "alerts",
    "audit",
    "backup_state",
    "boxes",
    "campaigns",
    "commands",
    "dead_letters",
    "declarations",
    "deferred_reports",
    "events",
    "failures",
    "filing_events",
    "filing_files",
    "filings",
    "history",
    "job_files",
    "jobs",
    "locations",
    "marks",
    "members",
    "metadata",
    "obligations",
    "ongoing_problems",
    "probed_activations",
    "probed_devices",
    "probes",
    "requests",
    "result_counts",
    "results",
    "revisions",
    "sessions",
    "statuses",
    "ticks",
    "witnessed_speeds",
]
