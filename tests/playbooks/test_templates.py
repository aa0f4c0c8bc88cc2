import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.actions import checking
from bot.actions.desk import Refusal
from playbooks import expressions, syntax, template
from playbooks.connections.hosts import hosts_named_in
from playbooks.limits import Limits
from tests.playbooks.rig import event

PAYLOAD = {"host": "db1", "none": None, "n": 1.5, "list": [1, {"a": None}, "é"], "map": {"k": "v"}, "empty": {}}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["items", "keys", "get", "a"]), inner),
    max_leaves=10,
)


def render(source, payload=PAYLOAD):
    template.check(source)
    return template.run(source, event(payload), template.FULL_FUEL)


def marked(source, payload=PAYLOAD):
    prose = render(source, payload).prose
    return [prose.text[start:end] for start, end in prose.mentions]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("{{ payload.host }} is down ({{ headers['content-type'] }})", "db1 is down (application/json)"),
        ("{{ payload.list }} {{ payload.map }}", '[1, {"a": null}, "é"] {"k": "v"}'),
        ("{{ payload.list[-1] }} {{ payload.list.0 }} {{ payload.list[:1] }} {{ payload.list|last }}", "é 1 [1] é"),
        ("{{ payload.list[:1] + [2] }} {{ 1 in payload.list }} {{ payload.map == {'k': 'v'} }}", "[1, 2] True True"),
        ("{% for k, v in payload.map.items() %}{{ k }}={{ v }}{% endfor %} {{ payload.map|items|length }}", "k=v 1"),
        ("{{ payload.map.keys()|join }}{{ payload.map.values()|join }}{{ payload.get('x', 2) }}", "kv2"),
        ("a{{ payload.none }}{{ payload.none|upper }}{{ '' ~ payload.none }}{{ payload.get('x') }}", "a"),
        ("{{ payload.none|tojson }} {{ payload.map|tojson }}", 'null {"k": "v"}'),
        ("{{ payload.host.upper() }} {{ (payload.n * 2)|int }} {{ 'a b c d e'|truncate(7) }}", "DB1 3 a b..."),
        ("a {{- payload.host -}} b {{ '}}' }} {{ {'a': {'b': 1}}.a.b }}", "adb1b }} 1"),
        ("{% raw %}{{ x|nope }}{% endraw %}{# {{ y|nope }} #}", "{{ x|nope }}"),
        ('{"open": {{ payload.n }}}', '{"open": 1.5}'),
        ("{% if payload.empty %}full{% else %}empty{% endif %}", "empty"),
        ("{% macro m(x) %}<{{ x }}>{% endmacro %}{{ m(1) }}{% set n = namespace(a=2) %}{{ n.a }}", "<1>2"),
    ],
)
def test_it_renders(source, text):
    outcome = render(source)
    assert (outcome.status, outcome.prose.text) == ("done", text)


@pytest.mark.parametrize(
    "source",
    [
        " \n ",
        "{{ payload.none }}{% if payload.x.y %}a{% endif %}",
        "{{ payload.none }}{% if payload.x == 1 %}a{% endif %}{% for a in payload.x %}a{% endfor %}",
        "{{ payload.x.y|default('') }}{{ payload.x|upper|d('') }}{{ payload.x or '' }}",
        "{{ payload.x if payload.x }}{{ 'a' if payload.x or payload.y else '' }}",
        "{% if payload.items or payload.keys or 'values' in payload %}a{% endif %}{{ payload.get|default('') }}",
    ],
)
def test_blank_is_clean_and_a_field_that_is_only_tested_is_not_missed(source):
    assert render(source).status == "clean"


@pytest.mark.parametrize(
    ("printed", "name"),
    [
        ("payload.x", "payload.x"),
        ("payload.x.y[0]|upper", "payload.x.y[0]"),
        ("payload.x|round(1)", "payload.x"),
        ("payload.x.upper()", "payload.x"),
        ("payload.x[:7]", "payload.x"),
        ("'' ~ payload.x", "payload.x"),
        ("payload.y or payload.x", "payload.x"),
        ("'b' if payload.y else payload.if", "payload.if"),
        ("payload.items", "payload.items"),
        ("payload.list.count", "payload.list.count"),
        ("payload.none.x", "payload.none.x"),
        ("payload['a b']", "payload['a b']"),
    ],
)
def test_a_printed_field_that_is_missing_is_left_empty_and_named(printed, name):
    outcome = render(f"a\n[{{{{ {printed} }}}}]")
    assert (outcome.status, outcome.prose.text) == ("warned", "a\n[]")
    assert outcome.warnings == (f"`{name}` (line 2) is not in the event, so it was left empty.",)


def test_each_missing_field_is_named_once_and_only_for_its_own_run():
    source = "{% for _ in range(3) %}{{ payload.a }}{{ payload.b }}{% endfor %}."
    assert len(render(source).warnings) == 2
    assert render(source, {"a": 1, "b": 2}).status == "done"


@pytest.mark.parametrize("key", ["items", "keys", "values", "get", "_data"])
def test_a_key_may_be_named_like_a_method(key):
    assert render(f"{{{{ payload.{key} }}}} {{{{ payload.items()|length }}}}", {key: "x"}).prose.text == "x 1"


@pytest.mark.parametrize(
    "reach",
    [
        "payload.list.extend([1])",
        "payload.list.append(1)",
        "payload.map.update({'a': 1})",
        "payload.map.pop('k')",
        "payload.get('list').clear()",
        "payload.map._data",
        "payload._get('host')",
        "payload|attr('_meter')",
        "payload.__class__",
        "watchbill_missing.__self__",
        "debug()",
    ],
)
def test_nothing_of_python_is_in_reach(reach):
    outcome = render(f"{{{{ {reach} }}}}")
    assert outcome.prose is None


@pytest.mark.parametrize(
    "mistake", ["1 / 0", "'a'|truncate('b')", "payload.get()", "payload.get([])", "payload.host.x()", "[1]|batch(0)"]
)
def test_a_mistake_while_rendering_is_the_templates_own(mistake):
    outcome = render(f"{{{{ {mistake} }}}}")
    assert outcome.status == "failed"
    assert outcome.reason.startswith("The template ")


def test_an_error_names_the_authors_line():
    assert "line 4" in render("{{ payload\n.host }}\n@ops\n{{ 1 / 0 }}").reason


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("a\n{{ x", "line 2"),
        ("a\n\n{{ x|nope }}", "line 3: there is no filter called `nope`"),
        ("{% if x is not nope %}{% endif %}", "no test called `nope`"),
        ("{% filter nope %}{% endfilter %}", "no filter called `nope`"),
        ("{{ '}}' ~ x|nope }}", "no filter called `nope`"),
        ("{{ 1" + "+1" * 45_000 + " }}", "names and operators"),
        ("{{ '}}'" + "|e" * 45_000 + " }}", "names and operators"),
        ("{% if a %}" + "{% elif a %}" * 8000 + "{% endif %}", "`elif` branches"),
    ],
    ids=lambda value: value[:20],
)
def test_checking_refuses_what_cannot_run(source, words):
    with pytest.raises(template.BadTemplate, match=words):
        template.check(source)


def test_checking_gives_the_names_that_the_event_must_have():
    assert template.check("{% for a in range(paylod.n) %}{{ a }}{{ loop.index }}{{ '|nope' }}{% endfor %}") == {
        "paylod"
    }


@pytest.mark.parametrize("sliced", ["a.x[:3][b:]", "a[::b]", "a[1:b:-1]", "a[{'k': b}.k:]", "(a|list)[b[:]:][:]"])
def test_checking_gives_the_names_in_and_around_a_slice(sliced):
    assert template.check(f"{{{{ {sliced} }}}}") == {"a", "b"}
    assert template.check(f"{{% for c in {sliced} %}}{{{{ c[1:] }}}}{{% endfor %}}") == {"a", "b"}


async def save(source):
    draft = SimpleNamespace(playbook=source, kind="template", language=None, trigger="webhook")
    return await checking._check_playbook(SimpleNamespace(limits=Limits()), draft)


@pytest.mark.parametrize("start", ["{{ payload.n }}" * 2000, "{{ payload|pprint }}"], ids=["large", "demanding"])
async def test_saving_checks_a_heavy_template_in_a_worker(start, monkeypatch):
    monkeypatch.setattr("playbooks.jinja.environment", None)
    (warning,) = await save(start + "{{ nope[:3] }}")
    assert "`nope`" in warning
    with pytest.raises(Refusal, match="no filter called `nope`"):
        await save(start + "{{ 1|nope }}")


async def test_saving_an_everyday_template_needs_no_process(monkeypatch):
    monkeypatch.setattr("playbooks.worker.run", None)
    assert await save("{{ payload.n * 2 }}") == []


@pytest.mark.parametrize("unit", ["{{", "{#", "{% raw ", "{% raw %}{% ", '"', "\\", " ", "<@", "@a.", "a.", "http://"])
@pytest.mark.parametrize("opening", ["", "{{ a is "])
def test_the_longest_playbook_of_any_one_thing_is_read(opening, unit):
    """Work in the square of the length would take minutes on each of these."""
    source = opening + unit * (100_000 // len(unit))
    assert template.run(source, None, template.FULL_FUEL).status in ("done", "clean", "failed")
    hosts_named_in(source)


@pytest.mark.parametrize(
    ("source", "mentions"),
    [
        ("@ops, <@U1> <!here> <#C1|ops>.", ["@ops", "<@U1>", "<!here>", "<#C1|ops>"]),
        ("{% if payload.host %}@on-call{% endif %}", ["@on-call"]),
        ("{{ '<@U1>' if payload.host else '<@U2>' }} {{ {'db1': '<@U3>'}[payload.host] }}", ["<@U1>", "<@U3>"]),
        ("{{ payload.host }}@example.com a@b.c https://x.y/@z", []),
        ("@{{ payload.host }} <@{{ payload.host }}> @team-{{ payload.host }} @team{{ payload.host }}", []),
    ],
)
def test_the_authors_mentions_are_marked(source, mentions):
    assert marked(source) == mentions


@pytest.mark.parametrize(
    "source",
    [
        "{% if '<@U1>' in payload.text %}hi{% endif %}",
        "{{ 'hi' if payload.text == '<@U1>' }}",
        "{{ payload.text|replace('<@U1>', 'hi') }}",
    ],
)
def test_a_mention_can_be_looked_for_in_the_event(source):
    assert render(source, {"text": "<@U1>"}).prose.text == "hi"


@given(st.lists(st.sampled_from(["<@U1>", "<!channel>", "@ops", "](", "[a](https://b.c)", "\ue000", "000000", " "])))
def test_nothing_from_the_event_is_marked(parts):
    text = "".join(parts)
    prose = render("[{{ payload.text }}](https://a.b) <@U1>", {"text": text}).prose
    assert prose.text == f"[{text}](https://a.b) <@U1>"
    assert prose.links == (len(text) + 1,)
    assert prose.mentions == ((len(prose.text) - 5, len(prose.text)),)


@given(JSON)
def test_any_payload_comes_through_whole(value):
    assert json.loads(render("{{ payload.a|tojson }}", {"a": value}).prose.text) == value
    assert json.loads(render("{{ payload }}", [value]).prose.text) == [value]


_BITS = "{{ }} {% %} {# #} raw endraw if else or ~ | . [ ] ( ) ' \" payload host x 1 - upper , : \n"


@given(st.lists(st.sampled_from([*_BITS.split(" "), " "])).map("".join), st.booleans())
def test_any_source_is_cut_without_loss_and_ends_in_an_outcome(source, in_tag):
    source = f"{{{{ payload{source} }}}}" if in_tag else source
    parts = [(p.text, p.opener, *(t.space + t.text for t in p.tokens), p.closer) for p in syntax.pieces(source)]
    assert "".join(map("".join, parts)).rstrip() == source.rstrip()
    template.run(source, event(PAYLOAD), template.FULL_FUEL)


@pytest.mark.parametrize(
    "source",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{{ 'x' * 90000000 }}",
        "{% for a in payload.list %}{{ payload.text }}{% endfor %}",
        "{% for a in payload.list %}{{ payload }}{% endfor %}",
        "{% for a in payload.list %}{{ payload|string|length }}{% endfor %}",
        "{% for a in payload.list %}{{ payload|tojson|length }}{% endfor %}",
        "{% for a in payload.list %}{{ 1 in payload.list }}{% endfor %}",
        "{% for a in payload.list %}{{ payload == payload.list or payload.list|sort|first }}{% endfor %}",
        "{% set n = namespace() %}{% set n.n = n %}{{ n }}",
        "{% set a = [1] %}" + "{% set a = [a, a] %}" * 40 + "{{ a }}",
        "{% set a = [1] %}" + "{% set a = a, a %}" * 40 + "{{ a }}",
        "{% set a = [1] %}" + "{% set a = a + a %}" * 40 + "{{ 2 in a }}",
        "{% set a = 'ab' %}" + "{% set a = a ~ a %}" * 40,
        "{% set a = payload.text|replace('é', 'ab') %}{{ a[-1] }}",
        "{% set a %}{{ payload.text }}{% endset %}",
        "{% set a = payload.text|list %}{% for b in range(9) %}{{ a[-1] }}{% endfor %}",
        "{% set a = payload.text|list %}{% set b = a %}{% for c in range(9) if b[-1] %}{% endfor %}",
        "{% set a = payload.text|list %}" + "{{ a[-1] }}" * 100,
        "{% filter trim(payload.text) %}a{% endfilter %}",
    ],
    ids=range(19),
)
def test_heavy_work_is_not_done_in_the_service(source):
    with pytest.raises(template.NeedsMoreFuel):
        template.run(source, event({"list": [0] * 5000, "text": "é" * 5000}), template.QUICK_FUEL)


@pytest.mark.parametrize(
    "code",
    [
        "2 in [1] * 90000000000",
        "2 in 90000000000 * (1,)",
        "[[1] * 9000] * 9000 == [[1] * 9000] * 9000",
        "(payload.host.split() * 9000)|string",
        "90000000 * 'x'",
        "'{:90000000}'.format('a')",
        "'{:{}}'.format('a', 90000000)",
        "'{:99' '99' '99}'.format('a')",
        "payload.host.format('a')",
        "payload.host.strip(payload.host)",
        "(payload.host.rstrip)(payload.host)",
        "payload.host|trim(payload.host)",
        "payload.host|trim(*payload.list)",
        "payload.list|map('trim', payload.host)",
        "payload.list|map('batch', 90000000, 1)",
        "payload.list|map('tr' 'im')",
        "payload.list|map(attribute='x', default=payload.host)",
        "payload.list|select('startingwith', payload.host|list)",
        "payload.list|select(payload.host)",
        "payload.list|tojson(indent=90000000)",
        "payload.host is lower",
        "1 in range(payload.n)",
        "[range][0](99999)",
        "[" + "payload, " * 100 + "]",
    ],
    ids=lambda code: code[:50],
)
def test_templates_and_expressions_leave_the_same_things_to_a_worker(code):
    assert template.check(f"{{{{ {code} }}}}") == expressions.check(code)
    with pytest.raises(template.NeedsMoreFuel):
        template.run(f"{{{{ {code} }}}}", event(PAYLOAD), template.QUICK_FUEL)
    with pytest.raises(template.NeedsMoreFuel):
        expressions.holds(code, {"payload": PAYLOAD})


@pytest.mark.parametrize(
    "source",
    [
        "{{ payload.x|default(payload.host)|upper|replace('D', payload.host)|truncate(9) }} {{ payload.host[:2] }}",
        "{{ payload.list|tojson }} {{ payload.map|tojson(indent=2) }} {{ payload.list|join(', ') }}",
        "{{ [payload.map]|selectattr('k', 'in', ['v', 'w'])|map(attribute='k')|map('upper')|sort|join }}",
        "{{ (payload.n * 100 / 3 + 2 ** 3 - -1.5e-1 * 2)|round(1) }} {{ '-' * 20 }} {{ payload.list[2 * 9] }}",
        "{{ '%.2f'|format(payload.n) }} {{ '{:>8}'.format(payload.host) }} {{ payload.host.strip('d')|trim }}",
        "{% if (payload.n > 1) and not (payload.x is not defined) %}a{% elif (1) %}b{% else %}c{% endif %}",
        "{% for (k, v) in payload.map.items() %}{{ loop.index * 2 }} {{ k ~ v }}{% endfor %}",
        "{% set title = payload.host ~ '!' %}{% if title %}{{ title }}{% endif %}",
        "{% set some = payload.list|select|list %}{{ some|length }}{% for a in some %}{{ a }}{% endfor %}",
        "{% for a in payload.map %}{% set parts = a.split('/') %}{{ parts[-1] }}{% endfor %}",
    ],
)
def test_ordinary_work_is_done_in_the_service_with_a_workers_result(source):
    outcome = template.run(source, event(PAYLOAD), template.QUICK_FUEL)
    assert outcome.prose and outcome == render(source)


def test_an_everyday_template_needs_no_process():
    source = """{% set icons = {"firing": ":fire:"} %}{% for a in payload.alerts if a.status in ["firing"] %}
    {{ icons[a.status] }} {{ a.labels.get("name", a.status)|truncate(9) }} {{ (a.load * 100)|round }}%{% endfor %}"""
    alerts = [{"status": "firing", "labels": {}, "load": 0.5}] * 100
    assert template.run(source, event({"alerts": alerts}), template.QUICK_FUEL).status == "done"


@pytest.mark.parametrize("depth", [100, 800, 100_000])
@pytest.mark.parametrize("source", ["{{ payload }}", "{{ payload|tojson }}", "{{ payload == payload[0] }}"])
def test_a_deeply_nested_event_ends_in_an_outcome(source, depth):
    assert render(source, b"[" * depth + b"]" * depth).status in ("done", "warned", "failed")


def test_half_a_surrogate_pair_is_replaced():
    assert render("{{ payload.a }} {{ payload|list|last }}", {"a": "\ud800", "\udc00": 1}).prose.text == "\ufffd \ufffd"
