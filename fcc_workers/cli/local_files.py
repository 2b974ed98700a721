"""Turns the command line's paths into the streams that services take, and their streams into files."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from fcc_models.api.files import NamedFile
from fcc_models.refusal import Refusal
from fcc_workers.files import definition_file, toml_file
from fcc_workers.files.definition_file import DefinitionFile


@contextmanager
def open_file(path: Path) -> Iterator[NamedFile]:
    """Open a file that may be read more than once. A pipe is refused unopened, as opening one can block."""
    if path.exists() and not path.is_file():
        raise Refusal("not_a_regular_file", file=path)
    with path.open("rb") as stream:
        yield NamedFile(str(path), stream)


@contextmanager
def open_definition(path: Path) -> Iterator[tuple[NamedFile, NamedFile | None]]:
    """Open a definition, which may be a pipe, and the sample that it names, relative to its own folder."""
    with path.open("rb") as stream:
        file = NamedFile(str(path), BytesIO(stream.read(toml_file.MAX_BYTES + 1)))
    if name := definition_file.sample_name(file):
        with open_file(path.parent / name) as sample:
            yield file, sample
    else:
        yield file, None


def read_definition(path: Path) -> DefinitionFile:
    with open_definition(path) as (file, sample):
        return definition_file.read_definition(file, sample)


def refuse_taken(names: Sequence[str], folder: Path) -> None:
    """Refuse a folder that holds a file of one of these names, or that is no folder."""
    if folder.exists() and not folder.is_dir():
        raise Refusal("not_a_folder", folder=folder)
    for name in names:
        if (folder / name).exists():
            raise Refusal("export_exists", file=folder / name)


def save_all(files: Sequence[NamedFile], folder: Path) -> None:
    """Save and close the files: all of them or none, and never over an existing one."""
    with ExitStack() as stack:
        for file in files:
            stack.enter_context(file.stream)
        refuse_taken([file.name for file in files], folder)
        folder.mkdir(parents=True, exist_ok=True)
        drafts = Path(stack.enter_context(TemporaryDirectory(prefix=".export-", dir=folder)))
        for file in files:
            with (drafts / file.name).open("wb") as draft:
                shutil.copyfileobj(file.stream, draft)
        _move_all([drafts / file.name for file in files], folder)


def _move_all(paths: Sequence[Path], folder: Path) -> None:
    with ExitStack() as undo:
        for path in paths:
            target = folder / path.name
            target.touch(exist_ok=False)  # Fails if another export has taken the name meanwhile.
            undo.callback(target.unlink)
            path.replace(target)
        undo.pop_all()
