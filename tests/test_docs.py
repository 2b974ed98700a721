import re
import tomllib
from pathlib import Path
from runpy import run_path

import pytest
import typer

from fcc_models.definition import Definition
from fcc_workers.cli.main import app, load_command
from fcc_workers.settings import Settings

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])


def test_the_generated_pages_are_what_the_code_says():
    for path, text in run_path(str(DOCS / "generate.py"))["pages"]().items():
        assert path.read_text() == text, "run `python docs/generate.py`"


def test_the_settings_page_names_every_setting_and_no_other():
    named = set(re.findall(r"`FCC_(\w+)`", (DOCS / "reference/settings.md").read_text()))
    assert named == {name.upper() for name in Settings.model_fields} | {"DATA_DIR"}


def test_the_commands_page_names_every_command():
    named = set(re.findall(r"`fcc ([a-z-]+)", (DOCS / "reference/commands.md").read_text()))
    assert named >= set(typer.main.get_command(app).commands)


def test_the_definition_on_its_page_is_valid():
    (example,) = re.findall(r"```toml\n(.*?)```", (DOCS / "reference/definitions.md").read_text(), re.DOTALL)
    assert Definition.model_validate(tomllib.loads(example)).schedule.week_of


def test_every_command_in_the_manual_exists_with_its_flags():
    for page in PAGES:
        for name, rest in re.findall(r"(?m)(?:^|`|run |=\w+ )fcc ([a-z][a-z-]+)([^`#\n]*)", page.read_text()):
            command = load_command(name)
            if hasattr(command, "commands") and rest:
                command = command.commands[rest.split()[0]]
            flags = {flag for parameter in command.params for flag in parameter.opts}
            assert set(re.findall(r"--[a-z-]+", rest)) <= flags, (page.name, name)


def test_every_source_file_that_the_architecture_names_exists():
    sources = [str(path) for path in [*ROOT.glob("*.py"), *ROOT.glob("fcc_*/**/*.py")]]
    named = re.findall(r"`([\w/]+\.py)`", (DOCS / "architecture.md").read_text())
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in sources)] == []


def test_every_page_is_listed_in_the_readme_or_on_the_starting_page():
    lists = (ROOT / "README.md").read_text() + (DOCS / "start.md").read_text()
    assert [page.name for page in DOCS.rglob("*.md") if f"/{page.name})" not in lists] == []


@pytest.mark.parametrize("document", PAGES, ids=lambda document: document.name)
def test_every_link_leads_somewhere(document):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", document.read_text()):
        target = document.parent / path if path else document
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in headings]
