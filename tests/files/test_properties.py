from hypothesis import given, settings
from hypothesis import strategies as st

from bot.files import body, reading, veils, writing
from store.definition import Definition

TRAPS = [
    "no", "on", "true", "null", "~", "9:30", "2026-01-01", "1e3", "#ops", " #ops", "@dana", "a: b", "*x", "&x", "!x",
    "${X}", "$", "${", "{{ a }}", "---", "\n---\n", "...", "```", "```js", "~~~", "'", '"', "\\", ",", "]", "\n",
    "\r\n", "\t", " ", "\x85", "\u2028", "\ufeff", "é", "e\u0301", "🎉",
]  # fmt: skip
texts = st.lists(st.sampled_from(TRAPS) | st.text(max_size=5), min_size=1, max_size=5).map("".join).filter(str.strip)
lines = texts.map(lambda text: " ".join(text.split())).filter(lambda line: min(line) >= " ")
lists = st.lists(lines, max_size=3)
durations = st.sampled_from(["45s", "15m", "2h"])
dollars = st.floats(1e-9, 1e9)


def some(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


triggers = st.one_of(
    some(schedule=lines),
    some(webhook=some(sender=st.just("github"), filter=texts, debounce=durations)),
    some(channel=some({"in": lines}, matches=texts, bots=st.booleans() | lists)),
    some(condition=some({"url": lines}, select=texts, contains=texts, once=st.booleans())),
    some(condition=some({"url": lines, "changes": st.just(True)})),
)
kinds = st.sampled_from(["markdown", "template", "python", "javascript", "typescript"])
routines = some(
    {"name": lines, "owner": lines, "kind": kinds, "playbook": texts},
    description=lines,
    deliver=lists,
    hosts=lists,
    thread_key=texts,
    expose=st.booleans(),
    full_access=st.booleans(),
    timeout=durations,
    caps=some(tokens=st.integers(1, 10**12), prs=st.integers(0, 9), usd=dollars, usd_per_month=dollars),
    approval=some(approvers=lists, quorum=st.integers(1, 50), hold_result=st.booleans()),
)


@settings(max_examples=500)
@given(routines, triggers)
def test_any_definition_reads_back_from_its_file(fields, trigger):
    definition = Definition.model_validate({**fields, **trigger})
    text = writing.text_of(definition.given())
    file = reading.read(text.encode(), {})
    assert file.faults == []
    again = Definition.model_validate(file.fields)
    assert again == definition.model_copy(update={"playbook": body.tidy(definition.playbook)})
    assert writing.text_of(again.given()) == text


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*TRAPS, "name: ", "\nkind: ", "\n  ", "- ", "[", "{", "? ", "|", "%"]), max_size=12))
def test_any_front_matter_is_read_or_refused_at_one_of_its_lines(pieces):
    text = f"---\n{''.join(pieces)}\n---\nhello"
    file = reading.read(text.encode(), {})
    assert bool(file.fields) != bool(file.faults)
    assert all(1 <= fault.line <= text.count("\n") + 1 for fault in file.faults)


@given(st.lists(st.sampled_from(["https://h/SECRET", "https://u:SECRET@h", "https://h?SECRET"]), max_size=3), lines)
def test_a_veil_hides_a_urls_secret_and_is_lifted_by_its_routine(urls, ending):
    fields = {"deliver": ["C1", *(url + ending for url in urls)], "condition": {"url": f"https://h/a?SECRET{ending}"}}
    hidden = veils.veiled(fields, "key")
    assert "SECRET" not in str(hidden)
    assert veils.lifted(hidden, fields, "key") == fields
