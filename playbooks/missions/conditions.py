"""When a step does not apply, and when one that has passed must be taken again. Both are pure."""

import re
from collections.abc import Collection

from playbooks.missions.shipped import OWN_WORK
from store.library import Step
from store.missions import Entry, Mission

_BEYOND_A_DRAFT = ("mark-ready", "approve-pr", "merge")
_OF_THE_CODE = ("open-pr", "ci-green", "approve-pr")


def withheld(mission: Mission, entry: Entry, *, may_merge: bool) -> str | None:
    """Nothing goes beyond a draft unless a person ticked it, or the routine has `autonomy: merge`."""
    if (step := entry.step).kind != "bot":
        return None
    acts = {each.step.action: each for each in mission.entries if each.step.kind == "bot"}
    ci, merge = acts.get("ci-green"), acts.get("merge")
    if ci and ci.receipt and ci.receipt.skipped and (step.action in _BEYOND_A_DRAFT or step.closes):
        return "CI was skipped, so people take it from here."

    def allowed(each: Entry) -> bool:
        return may_merge or bool(each.added_by) or each.step.key in mission.ticked

    if step.action in _BEYOND_A_DRAFT and not allowed(entry):
        return "It stops at the draft: no person ticked this step, and it does not have `autonomy: merge`."
    if step.action == "ci-green" and merge and not allowed(merge) and not step.required and not allowed(entry):
        return "It stops at the draft."
    if step.closes and merge and not (merge.receipt and not merge.receipt.skipped):
        return "Nothing was merged."
    return None


def unmatched(step: Step, changed: Collection[str]) -> str | None:
    if not step.paths:
        return None
    from pathspec import GitIgnoreSpec  # an idle service does without its memory

    patterns = GitIgnoreSpec.from_lines(re.sub(r"^\./", "/", pattern) for pattern in step.paths)
    if any(map(patterns.match_file, changed)):
        return None
    return f"No changed file matches {', '.join(step.paths)}."


def outdated(mission: Mission, fingerprint: str) -> list[Entry]:
    """Those that passed, or did not apply, on code that has changed since. A skip stands."""
    keys = [each.step.key for each in mission.entries]
    later = mission.entries[keys.index(OWN_WORK["build"]) + 1 :] if OWN_WORK["build"] in keys else []
    return [
        each
        for each in later
        if each.state != "open" and each.fingerprint != fingerprint and _depends_on_the_code(each)
    ]


def _depends_on_the_code(entry: Entry) -> bool:
    step = entry.step
    if entry.state == "inapplicable" or (entry.receipt and entry.receipt.skipped):
        return entry.state == "inapplicable" and not step.questions
    if step.kind == "worker":
        return step.level != "reported" and step.check != "tests-fail"
    return step.action in _OF_THE_CODE if step.kind == "bot" else step.kind == "person" and not step.questions
