"""How one try at a step turned out."""

import json
from dataclasses import dataclass
from typing import Self

from playbooks import prompt
from store.library import Level
from store.prose import well_formed

_LONGEST_EVIDENCE = 2000


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level | None
    """None if it failed, or did not apply."""
    how: str
    evidence: str = ""
    mendable: bool = False
    """Whether the worker can do something about the failure."""
    applies: bool = True
    by: tuple[str, ...] = ()

    @classmethod
    def beside_the_point(cls, why: str) -> Self:
        return cls(None, why, applies=False)

    @property
    def in_full(self) -> str:
        return f"{self.how}\n{self.evidence}".strip()

    @property
    def for_the_worker(self) -> str:
        """Whoever can write a test or a CI job can write its output."""
        if not self.evidence:
            return self.how
        quoted = json.dumps(self.evidence, ensure_ascii=False)
        return f"{self.how}\n{prompt.untrusted('evidence', 'What the check saw', quoted, False)}"


def excerpt(text: str) -> str:
    """Its end, where a failure is."""
    text = well_formed(text.strip())
    return text if len(text) <= _LONGEST_EVIDENCE else f"…{text[1 - _LONGEST_EVIDENCE :]}"


def together(found: list[Finding]) -> Finding:
    """The first failure, or else all that passed, at the level of the first that something checked."""
    if failure := next((each for each in found if each.level is None), None):
        return failure
    level = next((each.level for each in found if each.level != "reported"), found[0].level)
    return Finding(
        level, " ".join(each.how for each in found).strip(), excerpt("\n".join(each.evidence for each in found))
    )
