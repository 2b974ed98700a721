import re
import tomllib
from pathlib import Path
from runpy import run_path

import pytest
import typer

from fcc_models.definition import Definition
from fcc_workers.cli.main import app
from fcc_workers.settings import Settings

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def test_the_machines_page_is_what_the_tables_say():
    assert (DOCS / "machines.md").read_text() == run_path(str(DOCS / "make_machines.py"))["page"]()


def test_the_settings_page_names_every_setting_and_no_other():
    named = set(re.findall(r"`FCC_(\w+)`", (DOCS / "settings.md").read_text()))
    assert named == {name.upper() for name in Settings.model_fields} | {"DATA_DIR"}


def test_the_commands_page_names_every_command():
    named = set(re.findall(r"`fcc ([a-z-]+)", (DOCS / "cli.md").read_text()))
    assert named >= set(typer.main.get_command(app).commands)


def test_the_definition_on_its_page_is_valid():
    (example,) = re.findall(r"```toml\n(.*?)```", (DOCS / "campaigns.md").read_text(), re.DOTALL)
    assert Definition.model_validate(tomllib.loads(example)).schedule.week_of


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")]), ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in headings]
