"""The declared schema. A test holds the migrations equal to it."""

from fcc_models.tables.alerting import alerts
from fcc_models.tables.base import metadata
from fcc_models.tables.lifecycle import activations, campaigns, history, locations, revisions
from fcc_models.tables.prober import probed_activations, probed_devices, probes
from fcc_models.tables.reported import dead_letters, results
from fcc_models.tables.work import commands, failures, requests, ticks

__all__ = [
    "activations",
    "alerts",
    "campaigns",
    "commands",
    "dead_letters",
    "failures",
    "history",
    "locations",
    "metadata",
    "probed_activations",
    "probed_devices",
    "probes",
    "requests",
    "results",
    "revisions",
    "ticks",
]
