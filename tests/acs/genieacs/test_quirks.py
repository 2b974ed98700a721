"""Reading the table of router models."""

import pytest

from fcc_workers.acs import registry
from fcc_workers.acs.genieacs import quirks
from fcc_workers.acs.genieacs.parameters import Router
from fcc_workers.settings import SettingError


def test_every_built_in_entry_names_its_source():
    assert {bool(entry.source) for entry in quirks.entries()} == {True}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "cannot read .*models.toml: No such file"),
        (b"[[models]", "Expected .]]."),
        ("[[models]]".encode("utf-16"), "save the file as UTF-8"),
        (b"[[models]]\nconections = 2", r"models\[0\].conections: unknown key"),
        (b"[[models]]\nconnections = 0", r"models\[0\].connections: .* greater than or equal to 1"),
        (b"[[models]]\nwan_counter = 'Device.*,x'", r"models\[0\].wan_counter: .* a whole path"),
        (b"[[models]]\ninterface = 'WAN'", r'models\[0\].interface: .* give "wan"'),
        (b"[models]\nmodel = 'A'", r"begin each entry with the line \[\[models]]"),
        (b"model = 'A'", r"begin each entry with the line \[\[models]]"),
    ],
)
def test_a_mistake_in_the_users_table_is_named_at_the_start(configure, tmp_path, content, said):
    path = tmp_path / "models.toml"
    if content:
        path.write_bytes(content)
    configure(acs="genieacs", acs_url="http://acs.invalid", router_models=path)
    with pytest.raises(SettingError, match=f"FCC_ROUTER_MODELS: {said}"):
        registry.check_settings()


@pytest.mark.parametrize(
    ("pattern", "limit"),
    [("HG-200 [AX]", 12), (" hg-200 [ax] ", 12), ("*[AX]", 12), ("HG-200", None), ("HG-20? [AX]", None)],
)
def test_only_a_star_is_special_in_a_pattern(configure, tmp_path, pattern, limit):
    (path := tmp_path / "models.toml").write_text(f"[[models]]\nmodel = '{pattern}'\nlimit_mbps = 12")
    configure(router_models=path)
    router = Router(_id="a-b", _deviceId={"_SerialNumber": "b", "_ProductClass": "HG-200 [AX]"})
    assert quirks.quirks_of(router).limit_mbps == limit
