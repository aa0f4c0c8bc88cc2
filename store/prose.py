"""A result's text, and which parts of it can be trusted."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Prose:
    """Markdown that may hold words from events, pages and models, none of which may ping anyone."""

    text: str
    mentions: tuple[tuple[int, int], ...] = ()
    """Where (start, end) a template's author wrote a mention. Only these ping."""
    links: tuple[int, ...] | None = None
    """Where a template's author wrote the `](` of a link. None for a model's text, which may link anywhere."""
