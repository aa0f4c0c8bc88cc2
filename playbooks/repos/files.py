"""Reads and edits the files under a root. Nothing else may write there meanwhile, or a link could move once checked."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from playbooks.limits import MB, size_in_words
from playbooks.repos.git import readable
from playbooks.repos.records import BadPath, RepoError

MOST_FILE_BYTES = 5 * MB
MOST_READ_CHARACTERS = 60_000
MOST_LINE_CHARACTERS = 2000


def locate(root: Path, path: str, *, follow: bool = True) -> str:
    """Where a path really leads, from the root. Without `follow`, a link at its end is itself what is meant."""
    with _explained(path):
        path.encode()
        written = root / path
        if follow or written.name == "..":
            real = Path(os.path.realpath(written))
        else:
            real = Path(os.path.realpath(written.parent), written.name)
        # `realpath` gives up at a loop of links, and leaves those that come after it unfollowed.
        unfollowed = any(map(os.path.islink, [real, *real.parents] if follow else real.parents))
    if unfollowed or not real.is_relative_to(root):
        raise BadPath(f"{path[:200]} does not lead to a place in the repo. Give a path from its top, like src/app.py.")
    inside = real.relative_to(root)
    if any(part.lower() == ".git" for part in (*Path(path).parts, *inside.parts)):
        raise BadPath("The .git folder cannot be read or changed.")
    return str(inside)


def steers_ci(inside: str) -> bool:
    """A pushed workflow runs with the repo's secrets, and could make CI say anything."""
    return inside.casefold().split("/")[:2] in ([".github", "workflows"], [".github", "actions"])


def existing(root: Path, path: str) -> str:
    inside = locate(root, path)
    with _explained(path):
        (root / inside).lstat()
    return inside


def read(root: Path, path: str, start: int, count: int) -> tuple[str, int]:
    *ended, last = _text(root / locate(root, path), path).split("\n")
    total, first = len(ended) + bool(last), max(start, 1) - 1
    shown, size = [], 0
    for index in range(first, min(first + count, total)):
        line, ending = (ended[index], "\n") if index < len(ended) else (last, "")
        if len(line) > MOST_LINE_CHARACTERS:
            line = f"{line[:MOST_LINE_CHARACTERS]} [{len(line) - MOST_LINE_CHARACTERS:,} more characters]"
        if (size := size + len(line) + 1) > MOST_READ_CHARACTERS:
            shown.append(f"[Cut short. Read on from line {index + 1}.]")
            break
        shown.append(line + ending)
    return readable("".join(shown)), total


def write(root: Path, path: str, text: str) -> str:
    inside = _editable(locate(root, path))
    _store(root / inside, path, _checked(text))
    return inside


def replace(root: Path, path: str, old: str, new: str) -> str:
    inside = _editable(locate(root, path))
    _store(root / inside, path, _replaced(_text(root / inside, path), _checked(old), _checked(new), path))
    return inside


def delete(root: Path, path: str) -> str:
    inside = _editable(locate(root, path, follow=False))
    with _explained(path):
        if stat.S_ISDIR((root / inside).lstat().st_mode):
            raise BadPath(f"{path or '.'} is a folder. Delete its files one by one.")
        (root / inside).unlink()
    with suppress(OSError):  # git keeps no empty folders
        for folder in Path(inside).parents[:-1]:
            (root / folder).rmdir()
    return inside


def _editable(inside: str) -> str:
    if steers_ci(inside):
        raise RepoError("A run cannot change the repo's workflows or actions. Say what a person should change.")
    return inside


def _replaced(text: str, old: str, new: str, path: str) -> str:
    """Line endings count for nothing in `old`, and `new` gets those of the place where it goes."""
    flat, old, new = (each.replace("\r\n", "\n") for each in (text, old, new))
    if not old or (start := flat.find(old)) < 0:
        raise BadPath(f"The text to replace is not in {path}. Read the file, and copy it exactly.")
    if flat.find(old, start + 1) >= 0:
        raise BadPath(f"The text to replace is in {path} more than once. Include more of the lines around it.")
    lines = text.split("\n")

    def in_text(position: int) -> int:
        row = flat.count("\n", 0, position)
        return sum(map(len, lines[:row])) + row + position - (flat.rfind("\n", 0, position) + 1)

    if len(lines) > 1 and lines[min(flat.count("\n", 0, start), len(lines) - 2)].endswith("\r"):
        new = new.replace("\n", "\r\n")
    return text[: in_text(start)] + new + text[in_text(start + len(old)) :]


def _checked(text: str) -> str:
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise BadPath("Only text can be written, and this holds characters that are not.")
    return text


def _text(file: Path, path: str) -> str:
    with _explained(path):
        _check_size(_regular(file, path).st_size, path)
        content = file.read_bytes()
    if b"\0" in content:
        raise BadPath(f"{path} is a binary file, of {size_in_words(len(content))}. Only text can be read or edited.")
    return content.decode(errors="surrogateescape")


def _store(file: Path, path: str, text: str) -> None:
    content = text.encode(errors="surrogateescape")
    _check_size(len(content), path)
    with _explained(path):
        mode = 0o644
        with suppress(FileNotFoundError):
            mode = _regular(file, path).st_mode & 0o777
            file.unlink()  # it may be read-only, or a hard link to another file
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        file.chmod(mode)


def _regular(file: Path, path: str) -> os.stat_result:
    status = file.lstat()
    if not stat.S_ISREG(status.st_mode):
        raise BadPath(f"{path or '.'} is {'a folder' if stat.S_ISDIR(status.st_mode) else 'not an ordinary file'}.")
    return status


def _check_size(size: int, path: str) -> None:
    if size > MOST_FILE_BYTES:
        raise BadPath(f"{path} is too large: {size_in_words(size)}, past {size_in_words(MOST_FILE_BYTES)} a file.")


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise BadPath(f"There is no {path[:200]} in the repo.") from None
    except OSError as error:
        raise BadPath(f"{path[:200]} cannot be used: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise BadPath(f"{path[:200]!r} is not a path.") from None
