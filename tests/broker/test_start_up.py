"""A process starts safely, or not at all."""

import httpx
import pytest

from fcc_workers.local.children import CELERY, Child
from fcc_workers.local.ports import free_port
from fcc_workers.local.process import StartError

BROKEN_SET_UP = """
import runpy
from fcc_workers import outbound
outbound.warm_up = lambda: 1 / 0
runpy.run_module("celery", run_name="__main__")
"""


@pytest.mark.slow
def test_a_worker_whose_set_up_fails_does_not_run(spawn, tmp_path):
    (tmp_path / "broken.py").write_text(BROKEN_SET_UP)
    with pytest.raises(StartError, match="did not start: ZeroDivisionError"):
        spawn(Child(f"{tmp_path}/broken.py -A fcc_workers worker -l INFO", " ready."))


def test_flower_does_not_start_without_a_password(spawn, configure):
    configure(flower_port=free_port())
    with pytest.raises(StartError, match="did not start: fcc: FCC_FLOWER_PASSWORD is not set"):
        spawn("flower")


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--basic-auth=me:sesame", "--conf={folder}/flower.py"])
def test_flowers_own_ways_to_set_a_password_serve_too(spawn, configure, tmp_path, option):
    configure(flower_port=(port := free_port()))
    (tmp_path / "flower.py").write_text("basic_auth = ['me:sesame']")
    spawn(Child(f"{CELERY} flower {option.format(folder=tmp_path)}", "Visit me at"))
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as flower:
        assert [flower.get("/tasks", auth=auth).status_code for auth in (None, ("me", "sesame"))] == [
            401,
            200,
        ]
