"""`watchbill apply`."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import typer

from bot.cli import diffs
from bot.cli.client import Client, Json
from bot.cli.progress import waiting
from bot.cli.terminal import say, stop
from bot.files import folders, variables
from bot.files.folders import Found
from store.prose import counted

_SHORTEST_SECRET = 6
_DONE = {"create": "created", "update": "updated", "delete": "deleted"}


def apply(
    client: Client, paths: list[Path], owner: str | None, *, dry_run: bool, prune: bool, allow_empty: bool, yes: bool
) -> None:
    files = {each.label: each for each in _found(paths, prune=prune, allow_empty=allow_empty)}
    sound = {label: each.content.fields for label, each in files.items() if not each.content.faults}
    asked: Json = {"files": sound, **({"owner": owner} if owner else {})}
    if len(sound) < len(files):
        # First, so that they are listed even if the service cannot be asked about the rest.
        listed = _list_faults(files, [])
        if sound:
            answer = _ask(client, {**asked, "dry_run": True})
            listed += _list_faults({label: files[label] for label in sound}, answer.get("faults", []))
        stop(f"{counted(listed, 'fault')}. Nothing was applied.")
    if prune:
        # A file that is still there may have been given another handle.
        known = client.call("GET", "/apply/files")["files"]
        asked["prune"] = [*files, *folders.gone(known, paths)]
        for line in folders.out_of_reach(known, paths):
            say(line)

    confirming = not (dry_run or yes) and os.isatty(0) and os.isatty(1)
    answer = _send(client, files, {**asked, "dry_run": dry_run or confirming})
    _show(files, answer)
    if confirming:
        if answer["changes"] and not typer.confirm(f"{_summary(answer, done=False)}. Apply?"):
            stop("Nothing was applied.")
        answer = _send(client, files, {**asked, "shown": answer["digest"]})
    say(f"{_summary(answer, done=not dry_run)}.{' This was a dry run: nothing was applied.' if dry_run else ''}")


def _found(paths: list[Path], *, prune: bool, allow_empty: bool) -> list[Found]:
    if missing := [str(path) for path in paths if not os.path.lexists(path)]:
        stop(f"There is no such file or directory: {', '.join(missing)}. Nothing was applied.")
    try:
        with waiting("Reading the files"):
            found = folders.find(paths, os.environ)
    except OSError as error:
        stop(f"{error.filename} cannot be read ({error.strerror}). Nothing was applied.")
    holding = (
        {parent for each in found for parent in each.path.parent.resolve().joinpath("file").parents} if prune else ()
    )
    # A checkout that failed, or a volume that is not mounted, looks just like this.
    empty = [path for path in paths if not found or (prune and path.is_dir() and path.resolve() not in holding)]
    if empty and not allow_empty:
        advice = " To delete every routine that came from there, add --allow-empty." if prune else ""
        stop(f"There is no routine file (*.md) in {empty[0]}, so nothing was applied.{advice}")
    return found


def _ask(client: Client, asked: Json) -> Json:
    with waiting(f"{'Checking' if asked.get('dry_run') else 'Applying'} {counted(len(asked['files']), 'file')}"):
        return client.call("POST", "/apply", asked)


def _send(client: Client, files: Mapping[str, Found], asked: Json) -> Json:
    answer = _ask(client, asked)
    if "faults" in answer:
        stop(f"{counted(_list_faults(files, answer['faults']), 'fault')}. Nothing was applied.")
    return answer


def _list_faults(files: Mapping[str, Found], refused: list[Json]) -> int:
    faults = [(each.path, *fault) for each in files.values() for fault in each.content.faults]
    for fault in refused:
        file = files[fault["file"]]
        faults.append((file.path, *file.content.placed(fault["field"], _masked(fault["message"], file))))
    for path, line, message in sorted(faults):
        say(f"{path}:{line}: {message}", err=True)
    return len(faults)


def _masked(message: str, file: Found) -> str:
    """The service repeats what it refuses, and does not know which of that came from a variable."""
    for name in sorted(variables.names_in(file.content.written), key=lambda name: -len(os.environ[name])):
        if len(value := os.environ[name].strip()) >= _SHORTEST_SECRET:
            message = message.replace(value, f"${{{name}}}")
    return message


def _show(files: Mapping[str, Found], answer: Json) -> None:
    for change in answer["changes"]:
        if change["action"] == "delete":
            typer.echo(diffs.described(change, change["file"], {}, {}) + "\n")
            continue
        file = files[change["file"]]
        change["warnings"] = [_masked(warning, file) for warning in change["warnings"]]
        typer.echo(diffs.described(change, str(file.path), file.content.with_variables, answer["names"]) + "\n")


def _summary(answer: Json, *, done: bool) -> str:
    counts = Counter(change["action"] for change in answer["changes"])
    parts = [
        f"{counts[action]:,} {past if done else 'to ' + action}" for action, past in _DONE.items() if counts[action]
    ]
    return ", ".join([*(parts or ["No changes"]), f"{len(answer['unchanged']):,} unchanged"])
