"""Commands that store, read back, try out and retire campaigns' definitions."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from fcc_models.api.definitions import MAX_WINDOWS, Updated
from fcc_models.definition import AnyDefinition, Definition
from fcc_models.fields import local
from fcc_models.notices import Notice
from fcc_models.refusal import Refusal, parse
from fcc_workers.cli.asking import ask
from fcc_workers.cli.local_files import open_definition, read_definition
from fcc_workers.cli.output import Json, Reason, print_answer, print_json, print_lines, print_table
from fcc_workers.cli.selecting import Campaign
from fcc_workers.files.definition_file import DefinitionFile, read_update
from fcc_workers.files.definition_toml import stated_keys
from fcc_workers.services import definitions, status

MAX_DIFFERENCES = 50  # `fcc update` prints this many of a campaign's differences, and counts the rest.
Read = TypeVar("Read")
FileOrName = Annotated[
    Path, typer.Argument(metavar="FILE|NAME", help="A definition in TOML, or a stored campaign.")
]
Files = Annotated[list[Path], typer.Argument(metavar="FILE", help="Campaigns' definitions, in TOML.")]


def create(files: Files, as_json: Json = False) -> None:
    given, warnings = _read_all(files, read_definition)
    answer = ask(definitions.create, definitions=given)
    answer.warning_details[:0] = warnings
    if as_json:
        return print_json(answer)
    for name, count in answer.locations.items():
        done = "Created" if name in answer.created else "Nothing changed in"
        print(f"{done} {name}, with {_locations(count)}. {_next_run(name)}")
    over = {one.name for one in given if one.schedule and not one.timetable.window_after(datetime.now(UTC))}
    if to_run := [name for name in answer.created if name not in over]:
        name = "NAME" if to_run[1:] else to_run[0]
        print(f"Next: check the routers with `fcc preflight {name}`, and then run `fcc activate {name}`.")
    return _print_warnings(answer.warning_details)


def update(
    files: Files,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and store nothing.")
    ] = False,
    correct: Annotated[
        str | None,
        typer.Option(metavar="QUARTER", help="Also judge this quarter, such as 2027Q1, by the new revision."),
    ] = None,
    based_on: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Refuse if the latest revision is no longer this one."),
    ] = None,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    given, warnings = _read_all(files, _read_update)
    bases = {one.name: based_on for one in given if based_on}
    flags = {"dry_run": dry_run, "correct": correct, "based_on": bases, "reason": reason}
    answer = ask(definitions.update, definitions=given, **flags)
    answer.warning_details[:0] = warnings
    if as_json:
        return print_json(answer)
    for one in given:
        _print_update(one.name, answer)
        if correct and not dry_run and one.name in answer.updated:
            print(f"The verdict may have changed: see `fcc verdict {one.name} --quarter {correct}`.")
    return _print_warnings(answer.warning_details)


def definition(
    name: Campaign,
    revision: Annotated[int | None, typer.Option(metavar="N", help="Default: the latest.")] = None,
    as_json: Json = False,
) -> None:
    found = ask(definitions.definition, campaign=name, revision=revision)
    if as_json:
        return print_json(found.definition)
    correction = f", a correction of {found.corrects}" if found.corrects else ""
    print(f"# Revision {found.revision} of {found.latest_revision}{correction}. Defaults are left out.")
    return print(found.toml, end="")


def retire(name: Campaign, as_json: Json = False) -> None:
    answer = ask(definitions.retire, campaign=name)
    done = "is retired" if answer.changed else "was retired already"
    words = f"{name} {done}. `fcc list --all` shows it, and `fcc unretire {name}` brings it back."
    print_answer(answer, words, as_json)


def unretire(name: Campaign, as_json: Json = False) -> None:
    answer = ask(definitions.unretire, campaign=name)
    done = "is no longer retired" if answer.changed else "was not retired"
    print_answer(answer, f"{name} {done}. {_next_run(name)}", as_json)


def windows(
    file: FileOrName,
    after: Annotated[str | None, typer.Option(metavar="INSTANT", help="Default: now.")] = None,
    count: Annotated[int, typer.Option(metavar="N", min=0, max=MAX_WINDOWS, help="The first so many.")] = 10,
    as_json: Json = False,
) -> None:
    definition, warnings = _read_file_or_stored(file)
    asked = min(count + 1, MAX_WINDOWS)  # One more than is shown, to tell whether the list is cut short.
    ahead = ask(definitions.windows, definition=definition, after=after or None, count=asked).items
    found = ahead[:count]
    if as_json:
        return print_json(found)
    cells = ([local(at, definition.timezone) for at in (each.starts_at, each.ends_at)] for each in found)
    unscheduled = "No schedule: it runs once each time it is activated."
    none = "No window is left." if definition.schedule else unscheduled
    print(f"{definition.name} has {_locations(len(definition.locations))}.")
    print_table(["Opens", "Closes"], cells, "" if ahead else none)
    if ahead[count:]:
        print("There are more: raise --count.")
    return _print_warnings(warnings)


def practice(
    file: FileOrName,
    minutes: Annotated[float, typer.Option(help="How long it runs.")] = 15,
    location: Annotated[
        list[str] | None, typer.Option(help="Only this location. It may be repeated.")
    ] = None,
    as_json: Json = False,
) -> None:
    original = _read_file_or_stored(file).definition
    moved = ask(definitions.practice, definition=original, minutes=minutes, locations=location)
    name = moved.campaign
    words = f"{name} runs for {minutes:g} min. Follow it with `fcc show {name}`."
    print_answer(moved, f"{words}\nAfterwards, `fcc verdict {name}` says which locations failed.", as_json)


def _read_file_or_stored(path: Path) -> DefinitionFile:
    """Read a definition's file or, if there is no such file, the latest revision of the campaign so named."""
    if path.suffix == ".toml" or path.parts[1:] or (path.exists() and not path.is_dir()):
        return read_definition(path)
    stored = ask(definitions.definition, campaign=str(path)).definition
    if "targets" not in stored:
        raise Refusal("archive_has_no_devices", campaign=path)
    return DefinitionFile(parse(Definition, stated_keys(stored)), [])


def _read_all(
    files: Sequence[Path], read: Callable[[Path], tuple[Read, list[Notice]]]
) -> tuple[list[Read], list[Notice]]:
    """Read the definitions and their samples' warnings. With several files, a refusal names its file."""
    given, warnings = [], []
    for file in files:
        try:
            one, about_sample = read(file)
        except Refusal as refusal:
            if len(files) == 1 or refusal.notice.values.get("file") == str(file):
                raise
            raise Refusal("in_file", file=file, cause=refusal.notice) from None
        given.append(one)
        warnings += about_sample
    return given, warnings


def _read_update(path: Path) -> tuple[AnyDefinition, list[Notice]]:
    with open_definition(path) as (file, sample):
        return read_update(file, sample)


def _locations(count: int) -> str:
    return "1 location" if count == 1 else f"{count:,} locations"


def _next_run(name: str) -> str:
    return ask(status.summary, campaign=name).next_run


def _print_update(name: str, answer: Updated) -> None:
    change = next((change for change in answer.changes if change.campaign == name), None)
    next_run = "" if answer.dry_run else f" {_next_run(name)}"
    if not change:
        print(f"Nothing {'would change' if answer.dry_run else 'changed'} in {name}.{next_run}")
        return
    print(f"{'Would store' if answer.dry_run else 'Stored'} revision {change.revision} of {name}.{next_run}")
    print_lines(*(f"  {difference.text}" for difference in change.differences[:MAX_DIFFERENCES]))
    if (more := len(change.differences) - MAX_DIFFERENCES) > 0:
        print(f"  There are {more:,} more differences. --json lists them all.")
    print(change.applies)


def _print_warnings(warnings: Sequence[Notice]) -> None:
    print_lines(*(f"Warning: {warning.words()}" for warning in warnings))
