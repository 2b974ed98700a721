"""Another service drives a campaign: create, activate, wait for results, stop, and read the verdict.

It needs only celery[redis]. The verdict is too heavy a read for a task, and so comes over HTTP.

export $(fcc env --secrets)
python examples/client.py examples/campaign.toml
"""

import json
import os
import sys
import time
import tomllib
import uuid
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from celery import Celery
from celery.exceptions import TimeoutError as NoAnswer

URL = os.environ.get("FCC_BROKER_URL") or sys.exit("FCC_BROKER_URL is not set: run `export $(fcc env)`")
TOKEN = os.environ.get("FCC_API_TOKEN")
app = Celery(broker=URL, backend=URL)


def call(task: str, **arguments: Any) -> Any:
    """A request counts once it is answered. Until then it is repeated, which changes nothing twice."""
    for _ in range(6):
        try:
            answer = app.send_task(task, kwargs=arguments, queue="fcc.control").get(timeout=10)
        except NoAnswer:
            continue
        return answer if answer["ok"] else sys.exit(f"{task}: {answer['error']}: {answer['message']}")
    sys.exit(f"{task}: no answer. Is `fcc up` running?")


def read(route: str, **query: str) -> Any:
    address = f"http://127.0.0.1:{os.environ.get('FCC_HTTP_PORT', 8000)}/FCC/{route}?{urlencode(query)}"
    with urlopen(Request(address, headers={"Authorization": f"Bearer {TOKEN}"}), timeout=60) as response:
        return json.load(response)


def main(path: str) -> None:
    # Through JSON, which turns TOML's dates into text.
    definition = json.loads(json.dumps(tomllib.loads(Path(path).read_text("utf-8-sig")), default=str))
    name = definition["name"]

    print("create:", call("fcc.create", definitions=[definition]))
    print("activate:", call("fcc.activate", campaign=name, now=True, request_id=str(uuid.uuid4())))
    for _ in range(60):
        time.sleep(1)
        activation = call("fcc.status", campaign=name)["activations"][-1]
        print(f"status: {activation['state']}, {activation['results']} results")
        if activation["results"]:
            break
    print("stop:", call("fcc.stop", campaign=name, request_id=str(uuid.uuid4())))
    if TOKEN:
        verdict = read("verdict", campaign=name)
        print(f"verdict: {verdict['outcome']}, compliance {verdict['compliance']}")
    else:
        print("To read the verdict too, set FCC_API_TOKEN: run `export $(fcc env --secrets)`")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).with_name("campaign.toml")))
