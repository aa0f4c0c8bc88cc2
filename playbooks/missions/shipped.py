"""The steps that the library starts with."""

from store.definition import Stretch
from store.library import Step

OWN_WORK: dict[Stretch, str] = {"planning": "write-plan", "build": "implement"}
"""A mission always does these. Where one is not ticked, nothing checks it and it leaves no receipt."""

_STEPS = (
    Step(
        key="write-plan",
        label="Write a plan",
        phase="plan",
        mode="planning",
        preset="quick",
        instructions="Write a plan for this ticket. Do not carry it out yet.",
    ),
    Step(
        key="approve-plan",
        label="Approve the plan",
        kind="person",
        phase="plan",
        mode="planning",
        preset="standard",
        instructions="Should the work follow this plan?",
    ),
    Step(key="intake", label="Take the oldest issue", kind="bot", phase="plan", action="intake"),
    Step(
        key="analysis",
        label="Analyse the repo",
        phase="plan",
        needs_repo=True,
        read_only=True,
        check="findings",
        instructions="Read the code, and change nothing. Record what most needs mending with `rank_findings`, the most "
        "important first, and then sum up in a few lines. If you find nothing worth it, call `nothing_to_report`.",
    ),
    Step(key="file-issue", label="File the issue", kind="bot", phase="plan", action="file-issue"),
    Step(
        key="investigate",
        read_only=True,
        label="Investigate",
        phase="design",
        preset="standard",
        labels=("bug",),
        instructions="Find the cause of the problem, and change nothing yet. Say what you found, what shows it, and "
        "what you could not find out.",
    ),
    Step(
        key="clarity",
        label="Settle open questions",
        kind="person",
        phase="design",
        preset="thorough",
        questions=True,
    ),
    Step(
        key="design",
        read_only=True,
        label="Design",
        phase="design",
        preset="thorough",
        instructions="Design the solution before you build it: the approach, one alternative and why you rejected it, "
        "and what could go wrong.",
        rubric="The design says concretely what will be done, weighs an alternative, and names the risks.",
    ),
    Step(
        key="small-commits",
        label="Small commits",
        kind="guidance",
        preset="standard",
        needs_repo=True,
        instructions="Call `commit` after each small change that stands by itself, with a message that says why.",
    ),
    Step(
        key="repro-test",
        label="Write a failing test",
        preset="standard",
        labels=("bug",),
        check="tests-fail",
        instructions="Write a test that fails because of this bug, and do not fix the bug yet. If no test can show it, "
        "call `nothing_to_report` and say why.",
    ),
    Step(
        key="implement",
        label="Do the work",
        preset="quick",
        instructions="Do the work that this ticket asks for, following its plan if it has one.",
    ),
    Step(
        key="review",
        label="Review",
        phase="verify",
        preset="standard",
        instructions="Go over your work as a strict reviewer would, against the ticket and its plan. Mend what you "
        "find, and say what that was.",
        rubric="The work itself is shown, and does all that the ticket asks, without errors and without unrelated "
        "changes. A statement that it was done is not the work.",
    ),
    Step(
        key="tests",
        label="Tests pass",
        phase="verify",
        preset="quick",
        check="tests-pass",
        instructions="The tests do not pass. Mend the code, and weaken no test.",
    ),
    Step(
        key="check-screens",
        label="Check the screens",
        kind="person",
        phase="verify",
        preset="standard",
        needs_repo=True,
        paths=("*.html", "*.css", "*.scss", "*.jsx", "*.tsx", "*.vue", "*.svelte"),
        instructions="This change touches what users see. Do the screens look right?",
    ),
    Step(
        key="sign-off",
        label="Sign-off",
        kind="person",
        phase="verify",
        preset="thorough",
        instructions="Is this work good to go?",
    ),
    Step(key="mark-ready", label="Mark it ready", kind="bot", phase="ship", action="mark-ready"),
    Step(
        key="resolve-conflicts",
        label="No conflicts",
        phase="ship",
        preset="standard",
        check="merges",
        instructions="Resolve the conflicts, keeping what both sides meant, and leave no marker.",
    ),
    Step(key="ci-green", label="CI is green", kind="bot", phase="ship", action="ci-green"),
    Step(key="approve-pr", label="Approve the pull request", kind="bot", phase="ship", action="approve-pr"),
    Step(key="merge", label="Merge", kind="bot", phase="ship", action="merge"),
    Step(key="move-to-done", label="Move to Done", kind="bot", phase="ship"),
)

OPEN_PR = Step(key="open-pr", label="Open a draft pull request", kind="bot", action="open-pr")
"""It is not in the library: every build on a repo has it."""
SHIPPED = {step.key: step for step in _STEPS}
