"""Whatever a client sends, the answer is no 500, and has a status and a shape that the document names."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from fcc_workers.web.app import create_app
from fcc_workers.web.routes import ROUTES
from tests.support.web import TOKEN

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_no_two_schemas_share_a_title_by_which_a_generated_client_would_name_them():
    titles = Counter(
        schema.get("title") for schema in create_app(lambda: None).openapi()["components"]["schemas"].values()
    )
    assert [title for title, count in titles.items() if count > 1] == []
    assert "State" in titles


@pytest.mark.slow
def test_schemathesis_finds_no_fault(world, broker, url, tmp_path):
    world.running()
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--checks", CHECKS, "--seed", "1"]
    command += ["--phases", "examples,fuzzing", "--max-examples", "10", "--suppress-health-check", "all"]
    command += ["--exclude-path", "/healthz"]  # Its 503 is right here, where no tick runs.
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {len(ROUTES) + 1}" in done.stdout
