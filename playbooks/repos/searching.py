"""Lists and searches the tracked files, so never what a build has left."""

import asyncio
import os
import re
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from playbooks.repos.files import MOST_FILE_BYTES
from playbooks.repos.git import Git, readable
from playbooks.repos.records import BadPath

SEARCH_SECONDS = 20
MOST_MATCH_CHARACTERS = 300
MOST_PATTERN_CHARACTERS = 2000

# At worst a byte costs one step for each of these.
_MOST_INSTRUCTIONS = 5000


async def list_files(git: Git, path: str, glob: str | None, most: int) -> tuple[list[str], int]:
    """A glob with no slash matches names at any depth. One with a slash starts at `path`, or at the top."""
    if not glob:
        patterns = [f":(literal){path}"]
    elif _checked(glob).startswith("/") or ".." in glob.split("/"):
        raise BadPath("A glob cannot start with / or hold `..`. Write it like *.py or src/**/*.ts.")
    elif "/" in glob:
        folder = re.sub(r"[*?\[\\]", r"\\\g<0>", path)
        patterns = [f":(glob){glob}", f":(glob){folder}/{glob}"]
    else:
        patterns = [f":(glob)**/{glob}"]
    names = await _tracked(git, *patterns)
    if glob and path != ".":
        names = [name for name in names if name == path or name.startswith(f"{path}/")]
    return [readable(name) for name in names[:most]], len(names)


async def search_files(git: Git, root: Path, pattern: str, path: str, most: int) -> tuple[list[str], bool]:
    """With RE2, in linear time, which none of `git grep`'s engines promises."""
    matches = _matches(_compiled(pattern), root, await _tracked(git, f":(literal){path}"))
    found = await asyncio.to_thread(list, islice(matches, most + 1))
    return found[:most], len(found) > most


async def _tracked(git: Git, *patterns: str) -> list[str]:
    return (await git("ls-files", "-z", "--", *patterns)).split("\0")[:-1]


def _compiled(pattern: str) -> Any:
    import re2  # most processes never search

    options = re2.Options()
    options.never_nl, options.never_capture, options.log_errors = True, True, False
    try:
        compiled = re2.compile(f"(?m){_checked(pattern)}".encode(), options)
    except re2.error as error:
        why = error.args[0].decode(errors="replace").replace("(?m)", "", 1)
        raise BadPath(f"That pattern cannot be used: {why}. RE2 has no lookaround or backreferences.") from None
    if compiled.programsize > _MOST_INSTRUCTIONS:
        raise BadPath("That pattern cannot be used: it repeats too much. Use a simpler one.")
    return compiled


def _matches(pattern: Any, root: Path, names: list[str]) -> Iterator[str]:
    deadline = time.monotonic() + SEARCH_SECONDS
    for name in names:
        if time.monotonic() > deadline:
            raise BadPath(f"That took over {SEARCH_SECONDS} seconds. Use a simpler pattern or a narrower path.")
        content, start, number = _searchable(f"{root}/{name}"), 0, 1
        end = len(content) - content.endswith(b"\n")
        while start < len(content) and (match := pattern.search(content, start, end)):
            number += content.count(b"\n", start, match.start())
            line_start, line_end = content.rfind(b"\n", 0, match.start()) + 1, content.find(b"\n", match.end())
            line_end = len(content) if line_end < 0 else line_end
            yield f"{readable(name)}:{number}:{_clipped(content[line_start:line_end].decode(errors='replace'))}"
            start, number = line_end + 1, number + 1


def _searchable(file: str) -> bytes:
    """Nothing for a link, a submodule, or a file that is binary or too large."""
    try:
        descriptor = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            size = os.fstat(descriptor).st_size
            content = os.read(descriptor, size) if size <= MOST_FILE_BYTES else b""
        finally:
            os.close(descriptor)
    except OSError:
        return b""
    return b"" if b"\0" in content else content


def _checked(pattern: str) -> str:
    if len(pattern) > MOST_PATTERN_CHARACTERS or re.search("[\0\n\ud800-\udfff]", pattern):
        raise BadPath(f"A pattern must be one line of text, of at most {MOST_PATTERN_CHARACTERS:,} characters.")
    return pattern


def _clipped(text: str) -> str:
    return text.removesuffix("\r") if len(text) <= MOST_MATCH_CHARACTERS else text[:MOST_MATCH_CHARACTERS] + "…"
