"""Writes a routine's fields as the file that reads back to them."""

from collections.abc import Mapping
from typing import Any

import yaml

from bot.files import body, variables
from bot.files.front_matter import CURLY_QUOTES
from bot.files.paths import changed, value_at
from store.places import is_url

_WIDTH = 1_000_000  # so that no value is folded


def text_of(fields: Mapping[str, Any], with_variables: Mapping[str, Any] | None = None) -> str:
    """`with_variables` is what an earlier file said with `${VARIABLE}`s, by path. Their values may be secret."""
    front = variables.escaped({name: value for name, value in fields.items() if name != "playbook"})
    for path, written in (with_variables or {}).items():
        front = _keeping(front, path, written)
    playbook = body.tidy(fields["playbook"])
    if fields.get("kind") in body.LANGUAGES:
        playbook = body.fenced(playbook, fields["kind"])
    return f"---\n{_yaml(front)}---\n{playbook}\n"


def _keeping(front: dict[str, Any], path: str, written: Any) -> dict[str, Any]:
    now = value_at(front, path)
    if path == "deliver":
        # Other destinations may have been edited since, so only a URL that is still in its place is kept as written.
        earlier = dict(enumerate(written if isinstance(written, list) else [written]))
        kept = {place: each for place, each in earlier.items() if variables.names_in(each)}
        return changed(front, path, [kept.get(place, each) if is_url(each) else each for place, each in enumerate(now)])
    applies = "webhook" in front if path == "webhook.secret" else now is not None
    return changed(front, path, written) if applies else front


def _yaml(front: dict[str, Any]) -> str:
    # libyaml is several times quicker, but writes an emoji as its number.
    quick = max(str(front)) <= "\uffff" and hasattr(yaml, "CSafeDumper")
    dumper = yaml.CSafeDumper if quick else yaml.SafeDumper
    return str(yaml.serialize(_node(front), Dumper=dumper, allow_unicode=True, width=_WIDTH))


def _node(value: Any) -> yaml.Node:
    tag = "tag:yaml.org,2002:"
    if isinstance(value, dict):
        return yaml.MappingNode(
            tag + "map", [(_node(key), _node(each)) for key, each in value.items()], flow_style=False
        )
    if isinstance(value, list):
        return yaml.SequenceNode(tag + "seq", [_node(each) for each in value], flow_style=True)
    if isinstance(value, str):
        # In double quotes a line break is an escape, so no line of a value can be taken for the closing `---`.
        may_be_bare = value.isprintable() and not value.startswith(tuple(CURLY_QUOTES))
        return yaml.ScalarNode(tag + "str", value, style=None if may_be_bare else '"')
    return yaml.representer.SafeRepresenter().represent_data(value)
