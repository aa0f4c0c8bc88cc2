"""Checks a script's syntax with the service's own Python, which may be older than the sandbox's. Runs nothing."""

import json
import re
import sys

# What Python has gained since 3.11: freer f-strings, t-strings, type parameters, and `except A, B`.
_NEWER = re.compile(
    r"""\b(?:[fF][rR]?|[rR][fF])(["'])(?:(?!\1).)*\{(?:(?!\1)[^}])*(?:\1|\\|$)|\b(?:[tT][rR]?|[rR][tT])["']"""
    r"|^\s*(?:type\s+\w+\s*[=\[]|(?:async\s+)?(?:def|class)\s+\w+\s*\[|except\b[^(:]*,)"
)


def mistake(source: str) -> tuple[str, int | None] | None:
    try:
        compile(source, "<script>", "exec", dont_inherit=True)
    except SyntaxError as error:
        line = source.split("\n")[(error.lineno or 1) - 1 :][:1]
        return None if line and _NEWER.search(line[0]) else (error.msg, error.lineno)
    except ValueError as error:
        return str(error), None
    return None


def _tell(**message: object) -> None:
    print("\n\x1e" + json.dumps(message), file=sys.stderr, flush=True)


if __name__ == "__main__":
    job = json.loads(sys.stdin.buffer.readline())
    _tell(started=True)
    if found := mistake(job["source"]):
        _tell(raised="SyntaxError", text=found[0], line=found[1], memory=False)
