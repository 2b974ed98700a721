"""Write the file of named ACSs."""

import pytest
import tomli_w


@pytest.fixture
def name_acss(configure, tmp_path):
    """`name_acss(north={"kind": …})` makes these the whole of FCC_ACS_FILE, and returns its path."""

    def name_acss(**tables):
        (new := tmp_path / "acs.new").write_text(tomli_w.dumps(tables))
        configure(acs_file=new.replace(tmp_path / "acs.toml"))
        return tmp_path / "acs.toml"

    return name_acss
