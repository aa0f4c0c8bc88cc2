"""Which steps a preset ticks. That follows from the ticket's labels, repos and size."""

import re
from dataclasses import dataclass
from typing import get_args

from store.definition import Preset
from store.library import Depth, Step

_DEPTHS: tuple[Depth, ...] = get_args(Depth)
_RISKY = frozenset(("security", "migration", "incident", "breaking"))
_SIZES: dict[str, int] = {"xs": 0, "s": 0, "small": 0, "m": 1, "medium": 1, "l": 2, "xl": 2, "large": 2}
_MEDIUM_CHARACTERS, _LARGE_CHARACTERS = 1500, 6000


@dataclass(frozen=True, slots=True)
class Traits:
    labels: tuple[str, ...] = ()
    characters: int = 0
    """Of its description."""
    has_repos: bool = False

    @property
    def folded_labels(self) -> set[str]:
        return {label.casefold() for label in self.labels}

    @property
    def size(self) -> int:
        """From 0 to 2. A label such as `size:l` outranks the description's length."""
        named = [_SIZES.get(re.sub(r"^size[:/ -]*", "", label)) for label in self.folded_labels]
        by_length = (self.characters >= _MEDIUM_CHARACTERS) + (self.characters >= _LARGE_CHARACTERS)
        return max((size for size in named if size is not None), default=by_length)


def depth_of(preset: Preset, traits: Traits) -> Depth:
    if preset != "auto":
        return preset
    if traits.folded_labels & _RISKY:
        return "thorough"
    return _DEPTHS[max(traits.size, traits.has_repos or "bug" in traits.folded_labels)]


def ticks(preset: Preset, traits: Traits, step: Step) -> bool:
    if step.kind == "bot" or step.preset == "none" or (step.on_a_repo and not traits.has_repos):
        return False
    if step.labels and traits.folded_labels.isdisjoint(label.casefold() for label in step.labels):
        return False
    return _DEPTHS.index(step.preset) <= _DEPTHS.index(depth_of(preset, traits))
