"""Flower's defaults, however it is started. Its own flags and FLOWER_* variables still override them."""

import sys

from fcc_workers.settings import settings

USER = "fcc"


def set_defaults() -> None:
    flower = sys.modules.get("flower.options")  # the `celery` command loads it; our own need not
    if flower is None:
        return
    chosen, options = settings(), flower.options
    options.address = chosen.listen  # Flower's own default is every interface
    options.port = chosen.flower_port
    options.basic_auth = [f"{USER}:{chosen.flower_password}"] if chosen.flower_password else []
    options.max_tasks = 10_000  # its default of 100,000 takes over 500 MB
    options.tasks_columns = "name,uuid,state,result,exception,received,runtime,worker"
