"""Decides which routine each file is. A handle outlives a rename, so a file with none is known by its path too."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from store.handles import handle_from


class Known(NamedTuple):
    handle: str
    name: str
    file: str | None


def asked_handle(given: Mapping[str, Any]) -> str:
    return str(given["handle"]) if "handle" in given else handle_from(str(given.get("name", ""))[:300])


def last_part(file: str) -> str:
    return file.rpartition("/")[2]


def handles_for(
    files: Sequence[tuple[str, Mapping[str, Any]]], known: Iterable[Known]
) -> tuple[dict[str, str], dict[str, str]]:
    """The handle of each file, and what is in doubt about some of them."""
    taken, by_file, by_names = set(), defaultdict(list), defaultdict(list)
    for each in known:
        taken.add(each.handle)
        by_file[each.file].append(each.handle)
        by_names[last_part(each.file or ""), handle_from(each.name)].append(each)

    handles = {file: asked_handle(given) for file, given in files}
    asked, unsettled = set(handles.values()), []
    for file in (file for file, given in files if "handle" not in given):
        # One that was renamed earlier, in this file or in the same file of another checkout.
        alike = by_names[last_part(file), handles[file]]
        same = [each.handle for each in alike if each.file == file]
        same = same or [each.handle for each in alike if each.handle not in asked and handles[file] not in taken]
        if len(same) == 1:
            handles[file] = same[0]
        else:
            unsettled.append(file)

    claimed, doubts = set(handles.values()), {}
    for file in unsettled:
        before = [] if handles[file] in by_file[file] else [each for each in by_file[file] if each not in claimed]
        if len(before) == 1 and handles[file] not in taken:
            handles[file] = before[0]
        elif before:
            choices = " or ".join(f"`handle: {each}`" for each in (*before, handles[file]))
            doubts[file] = f"This file was another routine when it was last applied. Say which it is now: {choices}."

    doubts |= {
        file: "`handle` is empty. Give one, or leave it out." for file, given in files if given.get("handle") == ""
    }
    first: dict[str, str] = {}
    for file, handle in handles.items():
        if handle and first.setdefault(handle, file) != file:
            doubts[file] = f"{first[handle]} has the handle `{handle}` too. Give one of them another `handle`."
    return handles, doubts
