"""Finds routine files on disk, and names each so that it is the same file from any directory or checkout."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from bot.files import reading
from bot.files.front_matter import Fault
from bot.files.reading import RoutineFile
from store.prose import counted

_SUFFIXES = (".md", ".markdown")
_MISTAKEN_SUFFIXES = (".yaml", ".yml", ".txt", ".mdx")
_ROUTINE_FIELD = re.compile(
    rb"^(?:playbook|schedule|webhook|condition|deliver):|^channel:\s+\{?in:"
    rb"|^kind: *(?:markdown|template|python|javascript|typescript)\b",
    re.MULTILINE,
)
_MISNAMED = (
    "This looks like a routine, but only `.md` files are read. Make it one, with its fields between lines of `---` "
    "and its playbook below. If it is no routine, move it or start its name with a dot."
)
_LARGEST_BYTES = 32 << 20


@dataclass(frozen=True, slots=True)
class Found:
    path: Path
    """As it was typed."""
    label: str
    """As the service knows it."""
    content: RoutineFile


def find(paths: Iterable[Path], environment: Mapping[str, str]) -> list[Found]:
    """Each file once, however many of the paths lead to it. Raises OSError for a directory that cannot be listed."""
    found: dict[str, Found] = {}
    for given in paths:
        for path in _inside(given) if given.is_dir() else [given]:
            if (label := label_of(path)) not in found:
                misnamed = path is not given and not path.name.lower().endswith(_SUFFIXES)
                content = RoutineFile(faults=[Fault(1, _MISNAMED)]) if misnamed else _read(path, environment)
                if content.has_front_matter or path.stem.lower() != "readme":
                    found[label] = Found(path, label, content)
    return list(found.values())


def label_of(file: Path) -> str:
    return _prefix(file.parent) + _printable(file.name)


def gone(labels: Iterable[str], paths: Iterable[Path]) -> set[str]:
    """Those of the labels that were in one of the directories, or beside one of the files, and are there no more."""
    places = {(path, True) if path.is_dir() else (path.parent, False) for path in paths}
    return {
        label
        for folder, deep in places
        for label in labels
        if (rest := label.removeprefix(_prefix(folder))) != label
        and (deep or "/" not in rest)
        and _is_missing(folder / rest)
    }


def out_of_reach(labels: Iterable[str], paths: Iterable[Path]) -> list[str]:
    """A sentence for each other checkout or directory that routines came from, which pruning here leaves alone."""
    prefixes = [_prefix(path if path.is_dir() else path.parent) for path in paths]
    here = tuple(prefix if prefix.startswith("/") else _origin(prefix) for prefix in prefixes)
    origins = Counter(_origin(label) for label in labels if not label.startswith(here))
    return [
        f"{counted(count, 'routine')} came from another path, {origin}, and can be pruned only from there."
        for origin, count in sorted(origins.items())
    ]


def _origin(label: str) -> str:
    """Its checkout, or else its directory."""
    return (label.rpartition("/")[0] if label.startswith("/") else label.partition("/")[0]) + "/"


def _is_missing(path: Path) -> bool:
    """A file that cannot be looked at is not gone. Nor is one whose name could not be kept exactly."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError) and "\ufffd" not in str(path)
    return False


@lru_cache(maxsize=1024)
def _prefix(folder: Path) -> str:
    """In a git checkout, from the checkout's own name on, since CI puts it somewhere new each time."""
    folder = folder.resolve()
    root = next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)
    return _printable((folder.relative_to(root.parent) if root else folder).as_posix()).rstrip("/") + "/"


def _printable(name: str) -> str:
    return "".join("\ufffd" if each < " " or "\ud800" <= each <= "\udfff" else each for each in name)


def _inside(folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise error

    files = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if name[0] != "."]
    return sorted(file for file in files if file.name.lower().endswith(_SUFFIXES) or _is_misnamed_routine(file))


def _is_misnamed_routine(path: Path) -> bool:
    if not (path.name.lower().endswith(_MISTAKEN_SUFFIXES) and path.is_file()):
        return False
    with suppress(OSError), path.open("rb") as file:
        return bool(_ROUTINE_FIELD.search(file.read(64 << 10)))
    return False


def _read(path: Path, environment: Mapping[str, str]) -> RoutineFile:
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > _LARGEST_BYTES:
                return RoutineFile(faults=[Fault(1, f"It is over {_LARGEST_BYTES >> 20} MB, so it is no routine.")])
            return reading.read(file.read(), environment)
    except OSError as error:
        return RoutineFile(faults=[Fault(1, f"It cannot be read: {error.strerror}.")])
