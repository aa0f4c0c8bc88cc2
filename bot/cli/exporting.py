"""`watchbill export`. It writes only a routine's own file or a new one, and deletes nothing."""

import os
from collections.abc import Collection
from itertools import count
from pathlib import Path

from bot.cli.client import Client, Json
from bot.cli.progress import waiting
from bot.cli.terminal import say, stop
from bot.files import folders, matching, reading, veils, writing
from bot.files.folders import Found
from bot.files.paths import value_at
from store.prose import counted

_LONGEST_STEM_BYTES = 200


def export(client: Client, folder: Path, *, whole_urls: bool) -> None:
    with waiting("Fetching the routines"):
        routines = {item["fields"]["handle"]: item for item in client.items("/export", whole_urls=str(whole_urls))}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with waiting(f"Comparing {counted(len(routines), 'routine')} with {folder}"):
            present = folders.find([folder], os.environ)
            own = _own_files(present, routines)
            texts = {
                handle: writing.text_of(item["fields"], own[handle].content.with_variables if handle in own else None)
                for handle, item in routines.items()
            }
            differing = {
                handle: file for handle, file in own.items() if file.path.read_bytes() != texts[handle].encode()
            }
            # Comments, and names in place of IDs, are worth keeping for as long as a file is still right.
            right = () if whole_urls else _still_right(client, differing.values())
        stale = {handle: file for handle, file in differing.items() if file.label not in right}
        for handle, file in stale.items():
            _rewrite(file.path, texts[handle], private=whole_urls)
        with waiting("Writing the new files"):
            for handle in sorted(routines.keys() - own.keys()):
                _create(folder, handle, texts[handle], private=whole_urls)
    except OSError as error:
        stop(f"{error.filename or folder} cannot be used: {error.strerror}.")

    for path in sorted({file.path for file in present} - {file.path for file in own.values()}):
        say(f"Left {path} alone: it is not the file of any routine.")
    if veiled := sum(_has_veil(item["fields"]) for item in routines.values()):
        advice = "That applies here as it is. For another installation, export with --whole-urls."
        say(f"In {counted(veiled, 'routine')}, … stands for the secret part of a URL. {advice}")
    counts = f"{len(routines) - len(own):,} new, {len(stale):,} rewritten, {len(own) - len(stale):,} unchanged"
    say(f"Exported {counted(len(routines), 'routine')} to {folder}: {counts}.")


def _own_files(present: list[Found], routines: dict[str, Json]) -> dict[str, Found]:
    """The file that `apply` would take for each routine. One that cannot be read, or is in doubt, is nobody's."""
    readable = {file.label: file for file in present if "name" in file.content.written}
    handles, doubts = matching.handles_for(
        [(label, file.content.fields or file.content.written) for label, file in readable.items()],
        [matching.Known(handle, item["fields"]["name"], item["file"]) for handle, item in routines.items()],
    )
    own: dict[str, Found] = {}
    for label, file in readable.items():
        if (item := routines.get(handles[label])) is None:
            continue
        # A draft, or a page of something else, can have the same `name`. So a name alone is not enough.
        is_named = "handle" in file.content.written or matching.last_part(item["file"] or "") == file.path.name
        if item["file"] == label or (is_named and label not in doubts):
            own[handles[label]] = file
    return own


def _still_right(client: Client, files: Collection[Found]) -> Collection[str]:
    sound = {file.label: file.content.fields for file in files if file.content.fields}
    return set(client.call("POST", "/apply", {"files": sound, "dry_run": True})["unchanged"]) if sound else ()


def _rewrite(path: Path, text: str, *, private: bool) -> None:
    if private:
        path.chmod(0o600)
    path.write_bytes(text.encode())
    kept = ", ".join(f"`{field}`" for field in reading.read(text.encode(), {}).with_variables)
    say(f"Rewrote {path}{f', keeping its variables in {kept}' if kept else ''}.")


def _create(folder: Path, handle: str, text: str, *, private: bool) -> None:
    stem = handle.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore")
    for number in count(1):
        path = folder / (f"{stem}.md" if number == 1 else f"{stem}.{number}.md")
        try:
            path.touch(0o600 if private else 0o666, exist_ok=False)
        except FileExistsError:
            continue
        path.write_bytes(text.encode())
        return


def _has_veil(fields: Json) -> bool:
    return any(map(veils.is_veiled, [*fields["deliver"], value_at(fields, "condition.url")]))
