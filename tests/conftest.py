"""Loads the shared fixtures of tests/support, and shields the tests from the developer's own settings."""

import gc
import os

import hypothesis

# As a conftest's own fixtures, these take the place of pytest-celery's.
from tests.support.nodes import *  # noqa: F403

pytest_plugins = [
    f"tests.support.{name}"
    for name in ("servers", "programs", "world", "lab", "local", "web", "named", "carrier")
]

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("seeded")


def pytest_configure():
    for name in [name for name in os.environ if name.upper().startswith(("FCC_", "CELERY_", "FLOWER_"))]:
        del os.environ[name]
    # The tests start hundreds of Python processes, each three times slower without bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_finish():
    gc.freeze()  # Or every full collection of garbage would scan all the imported modules again.
