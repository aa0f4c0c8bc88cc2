"""`python`, `javascript` and `typescript` playbooks. A script resumes by running again against its journal."""

import json
from functools import partial
from typing import Any

from playbooks import worker
from playbooks.event_fields import as_json
from playbooks.limits import EVENT_SECONDS
from playbooks.opening import Opening
from playbooks.sandbox import Answer, Script, ScriptFailed
from playbooks.tools.toolbox import Toolbox
from playbooks.work import Work
from store import events
from store.definition import Language
from store.prose import Prose, well_formed
from store.queue import SMALL_EVENT_BYTES
from store.runs import Outcome


async def run(work: Work, language: Language, opening: Opening, toolbox: Toolbox) -> Outcome:
    async def call(name: str, arguments: dict[str, Any]) -> Answer:
        return Answer(await toolbox.use(name, well_formed(json.dumps(arguments, ensure_ascii=False))), work.now)

    definition = work.definition
    try:
        event = await _event(work)
        script = Script(
            language, definition.playbook, event, toolbox.parameters(), opening.seed, work.now, definition.timezone
        )
        printed = await work.kit.sandboxes.run(script, call)
    except worker.TooHeavy as error:
        return Outcome("failed", reason=f"Reading its event {error}.")
    except ScriptFailed as failure:
        return Outcome("failed", reason=str(failure))
    if not printed.strip():
        return Outcome("clean", reason="It printed nothing.")
    return Outcome("done", Prose(printed.rstrip().lstrip("\r\n")))


async def _event(work: Work) -> bytes:
    event = await work.database.read(events.get, work.run.event_id) if work.run.event_id else None
    if event is None or len(event.body) <= SMALL_EVENT_BYTES:
        return as_json(event)
    return await worker.run(partial(as_json, event), input_bytes=len(event.body), seconds=EVENT_SECONDS)
