"""Lists and searches the tracked files, so never what a build has left."""

import re

from playbooks.repos.git import Git, GitTooSlow, gist, readable
from playbooks.repos.records import BadPath

SEARCH_SECONDS = 20
MOST_MATCH_CHARACTERS = 300
MOST_PATTERN_CHARACTERS = 2000

_LONGEST_LINE_BYTES = 8192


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
    names = (await _find(git, "ls-files", "-z", "--", *patterns)).split("\0")[:-1]
    if glob and path != ".":
        names = [name for name in names if name == path or name.startswith(f"{path}/")]
    return [readable(name) for name in names[:most]], len(names)


async def search_files(git: Git, pattern: str, path: str, most: int) -> tuple[list[str], bool]:
    found = await _find(git, "grep", "-znIP", "-e", _checked(pattern), "--", f":(literal){path}", most_lines=most + 1)
    matches = re.findall(r"([^\0]+)\0(\d+)\0(.*)\n", found)
    lines = [readable(f"{name}:{number}:{_clipped(text)}") for name, number, text in matches[:most]]
    return lines, len(matches) > most


async def _find(git: Git, *words: str, most_lines: int | None = None) -> str:
    def enough(output: bytearray) -> bool:
        if most_lines is None:
            return False
        del output[output.rfind(b"\n") + _LONGEST_LINE_BYTES :]  # a minified file is one line of megabytes
        return output.count(b"\n") >= most_lines

    try:
        answer = await git.attempt(*words, enough=enough, seconds=SEARCH_SECONDS)
    except GitTooSlow:
        raise BadPath(f"That took over {SEARCH_SECONDS} seconds. Use a simpler pattern or a narrower path.") from None
    if answer.code not in (0, 1):
        raise BadPath(f"That pattern cannot be used. {gist(answer.errors).removeprefix('fatal: ')}")
    output = answer.output if most_lines is None else answer.output[: answer.output.rfind(b"\n") + 1]
    return output.decode(errors="surrogateescape")


def _checked(pattern: str) -> str:
    if len(pattern) > MOST_PATTERN_CHARACTERS or re.search("[\0\n\ud800-\udfff]", pattern):
        raise BadPath(f"A pattern must be one line of text, of at most {MOST_PATTERN_CHARACTERS:,} characters.")
    return pattern


def _clipped(text: str) -> str:
    return text.removesuffix("\r") if len(text) <= MOST_MATCH_CHARACTERS else text[:MOST_MATCH_CHARACTERS] + "…"
