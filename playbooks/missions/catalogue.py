"""The library as one project sees it: the organisation's steps, with the project's values laid over them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from playbooks.missions.shipped import SHIPPED
from store import library
from store.definition import Stretch
from store.library import Library, Phase, ProjectLibrary, Step, Template, Tuning
from store.transaction import Tx


@dataclass(frozen=True, slots=True)
class Offer:
    step: Step
    """With the project's values."""
    base: Step
    phase: Phase
    local: bool
    off: bool

    @property
    def differs(self) -> bool:
        return self.base != SHIPPED.get(self.base.key, self.base)

    @property
    def barred(self) -> str | None:
        """Why it cannot be ticked."""
        return "is retired" if self.step.retired else "is switched off in this project" if self.off else None


@dataclass(frozen=True)
class Catalogue:
    organisation: Library
    project: ProjectLibrary

    @classmethod
    def read(cls, tx: Tx, channel: str | None) -> Self:
        return cls(library.of_organisation(tx), library.of_project(tx, channel))

    @classmethod
    def bare(cls) -> Self:
        return cls(Library(), ProjectLibrary())

    @property
    def enabled(self) -> bool:
        return self.organisation.enabled if self.project.enabled is None else self.project.enabled

    @property
    def phases(self) -> list[Phase]:
        return [phase for phase in self.organisation.phases if not phase.retired]

    @cached_property
    def offers(self) -> dict[str, Offer]:
        """In the order in which a mission takes them. A project cannot put a step in the place of a shared one."""
        shared = SHIPPED | self.organisation.steps
        steps = [*shared.values(), *(step for key, step in self.project.steps.items() if key not in shared)]
        places = {phase.key: place for place, phase in enumerate(self.organisation.phases)}
        steps.sort(key=lambda step: (places[step.phase], step.kind != "guidance"))
        return {step.key: self._offer(step, places[step.phase], local=step.key not in shared) for step in steps}

    @property
    def templates(self) -> dict[str, Template]:
        return self.organisation.templates | self.project.templates

    def default(self, mode: Stretch) -> tuple[Template, bool] | None:
        """And whether it is the project's own."""
        theirs = self.templates.get(key := self.project.defaults.get(mode, ""))
        if theirs and theirs.mode == mode:
            return theirs, key in self.project.templates
        shared = self.organisation.templates.get(self.organisation.defaults.get(mode, ""))
        return (shared, False) if shared and shared.mode == mode else None

    def _offer(self, base: Step, place: int, *, local: bool) -> Offer:
        # The steps of a retired phase stay where they are, and so join the phase before it.
        live = [phase for phase in self.organisation.phases[: place + 1] if not phase.retired] or self.phases[:1]
        tuning = None if base.rule == "frozen" else self.project.tightened.get(base.key)
        step = tuned(base, tuning) if tuning else base
        return Offer(step, base, live[-1], local, off=base.key in self.project.off and not step.required)


def tuned(step: Step, tuning: Tuning) -> Step:
    changes = {
        "rule": "required" if tuning.required and not step.required else step.rule,
        "paths": () if tuning.always else step.paths,
        "instructions": f"{step.instructions}\n\n{tuning.instructions}".strip(),
    }
    if step.kind == "worker":
        changes["rubric"] = f"{step.rubric}\n\n{tuning.rubric}".strip()
    elif step.kind == "person":
        changes["approvers"] = step.approvers or tuning.approvers
    return step.model_copy(update=changes)
