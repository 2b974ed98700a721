import subprocess
import sys

from fcc_workers.acs import registry
from fcc_workers.settings import Settings


def test_every_value_of_fcc_acs_has_a_kind_whose_driver_loads(configure):
    assert Settings.model_json_schema()["properties"]["acs"]["anyOf"][0]["enum"] == list(registry.KINDS)
    for acs in registry.KINDS:
        configure(acs=acs, acs_url="http://acs.invalid")
        registry.check_settings()
        assert callable(registry.driver())


def test_reading_the_table_imports_no_client_and_no_database():
    check = "import sys, fcc_workers.acs.registry; print({'httpx', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
