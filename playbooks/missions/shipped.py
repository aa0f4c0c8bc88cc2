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
    Step(
        key="investigate",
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
        label="Design",
        phase="design",
        preset="thorough",
        instructions="Design the solution before you build it: the approach, one alternative and why you rejected it, "
        "and what could go wrong.",
        rubric="The design says concretely what will be done, weighs an alternative, and names the risks.",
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
        key="sign-off",
        label="Sign-off",
        kind="person",
        phase="verify",
        preset="thorough",
        instructions="Is this work good to go?",
    ),
    Step(key="move-to-done", label="Move to Done", kind="bot", phase="ship"),
)

SHIPPED = {step.key: step for step in _STEPS}
