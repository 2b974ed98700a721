"""Whatever a client sends, the answer is no 500, and has a status and a shape that the document names."""

import subprocess
import sys
from pathlib import Path

from tests.web.conftest import TOKEN

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_schemathesis_finds_no_fault(world, broker, url, tmp_path):
    world.running()
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--checks", CHECKS, "--seed", "1"]
    command += ["--phases", "fuzzing", "--max-examples", "25", "--suppress-health-check", "all"]
    command += ["--exclude-path", "/healthz"]  # Its 503 is right here, where no tick runs.
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Tested: 8" in done.stdout
