import subprocess
import sys
from pkgutil import resolve_name

from fcc_workers.acs import named, registry
from fcc_workers.settings import Settings


def test_every_value_of_fcc_acs_has_a_kind_whose_driver_loads(configure):
    assert Settings.model_json_schema()["properties"]["acs"]["anyOf"][0]["enum"] == list(named.KINDS)
    for acs in named.KINDS:
        configure(acs=acs, acs_url="http://acs.invalid")
        registry.check_settings()
        assert callable(resolve_name(named.KINDS[acs].driver or named.KINDS[acs].gateway))


def test_reading_the_table_imports_no_client_and_no_database():
    check = "import sys, fcc_workers.acs.registry; print({'httpx', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
