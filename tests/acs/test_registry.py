import subprocess
import sys
from typing import get_args

from fcc_workers.acs import registry
from fcc_workers.settings import AcsKindName


def test_every_value_of_fcc_acs_has_its_gateway(configure):
    gateways = {}
    for kind in get_args(AcsKindName):
        configure(acs=kind, acs_url="http://acs.invalid")
        registry.check_settings()
        gateways[kind] = type(registry.gateway("default").gateway).__name__
    assert gateways == {"simulated": "Simulated", "webhook": "Absent", "genieacs": "GenieAcs", "box": "Boxes"}


def test_reading_the_named_acss_imports_no_client_and_no_database():
    check = "import sys, fcc_workers.acs.named; print({'httpx', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
