import pytest

from bot.files import folders, reading, writing

CLEAN = '---\nname: Café report\nkind: template\ndeliver: "#ops"\n---\nFirst\n\n  second\n'
FIELDS = {"name": "Café report", "kind": "template", "deliver": "#ops", "playbook": "First\n\n  second"}


def read(front, playbook="hello", **environment):
    """`front` starts on line 2."""
    return reading.read(f"---\n{front}\n---\n{playbook}\n".encode(), environment)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.rstrip().encode(),
        f"\n\n{CLEAN}\n \n\t\n".encode(),
        CLEAN.replace("---\n", "--- \t\n\n").encode(),
        CLEAN.replace("kind: template", "# no model\nkind: template  # Jinja").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert reading.read(saved, {}).fields == FIELDS


@pytest.mark.parametrize("word", ["no", "on", "true", "9:30", "2026-01-01", "2026-13-45", "010", "1.10", "1e3", "C#"])
def test_a_value_is_the_text_that_was_typed(word):
    assert read(f"name: {word}\ncondition: {{contains: {word}}}").fields["condition"] == {"contains": word}


def test_yes_and_no_are_flags_only_where_a_flag_goes():
    fields = read("expose: Yes\nfull_access: off\nchannel: {bots: on, matches: on}\non: x").fields
    assert (fields["expose"], fields["full_access"], fields["on"]) == (True, False, "x")
    assert fields["channel"] == {"bots": True, "matches": "on"}


def test_an_alias_repeats_a_list():
    assert read('editors: &team ["@dana"]\nnotify: *team').fields["notify"] == ["@dana"]


LAUGHS = "\n".join(["a0: &a0 [x, x]", *(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30))])


@pytest.mark.parametrize(
    ("front", "line", "words"),
    [
        ("name: a\ndeliver: #ops", 3, "`deliver` has no value, since # starts a comment"),
        ("deliver:\n  - '#eng'\n  - #ops", 4, "`deliver` has no value"),
        ("deliver: '#eng' #ops", 2, "cut short"),
        ("deliver: ['#eng', #ops\n  ]", 2, "cut short"),
        ("name: a\ndeliver: [#ops]\nkind: template", 3, "in quotes"),
        ("description: Résumé 🎉 of #ops each day", 2, "cut short"),
        ("name: a\nwebhook:", 3, "`{}` takes every default"),
        ("condition:\n  contains: Order # 5", 3, "may be cut short"),
        ("name: Order # 5", 2, "may be cut short"),
        ("condition:\n  lacks: “All good”", 3, "curly quotes"),
        ("condition:\n  lacks: ‘It’s fine’", 3, "curly quotes"),
        ("name: ~", 2, "no value"),
        ("name: a\nowner: @olive", 3, "in quotes"),
        ("schedule: */15 * * * *", 2, "in quotes"),
        ("name: a\ndescription: Note: this", 3, "in quotes"),
        ("thread_key: {{ payload.id }}", 2, "in quotes"),
        ("deliver: [${HOOK}]", 2, "in quotes"),
        ("name: 'a\nkind: template", 2, "not valid YAML"),
        ("name: a\nkind template\nowner: x", 3, "not valid YAML"),
        ("webhook:\n\tsender: github", 3, "not tabs"),
        ("name: a\nkind: template\nname: b", 4, "given twice: here, and on line 2"),
        ("webhook:\n  filter: a\n  filter: b", 4, "`webhook.filter` is given twice"),
        ("name: !!python/name:os.getcwd", 2, "tag"),
        ("name: &me [*me]", 2, "alias"),
        (LAUGHS, 4, "alias"),
        (f"a: &a {'x' * 1000}\nb: [{'*a, ' * 1000}]", 3, "Aliases repeat more than"),
        ("a: " + "[" * 20, 2, "nested too deeply"),
        ("- name", 2, "must be fields"),
        ("name: a\ndescription: \x00", 3, "U+0000"),
        ("name: a\nplaybook: b", 3, "all that follows"),
        ("name: a\nwebhook:\n  secret: ${ABSENT}", 4, "needs the variable ABSENT"),
        ("webhook:\n  secret: ${EMPTY}", 3, "is empty"),
        ("name: ${BYTES}", 2, "not UTF-8"),
        ("webhook:\n  secret: ${KEY:-fallback}", 3, "not a `${VARIABLE}`"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_broken_or_ambiguous_is_refused_at_its_line(front, line, words):
    file = read(front, EMPTY="", BYTES="\udcff")
    assert [(fault.line, words in fault.message) for fault in file.faults] == [(line, True)], file.faults
    assert file.fields == {}


@pytest.mark.parametrize(
    ("saved", "line", "words"),
    [
        (b"", 1, "starts with a line of `---`"),
        (b"# Notes\n---\nname: a\n---\nb", 1, "starts with a line of `---`"),
        (b"\n---\nname: a\nhello", 2, "never end"),
        (b"---\nname: a\n---\n \n", 3, "playbook is missing"),
        (CLEAN.encode("cp1252"), 2, "not UTF-8"),
    ],
)
def test_a_file_of_the_wrong_shape_is_refused(saved, line, words):
    assert [(fault.line, words in fault.message) for fault in reading.read(saved, {}).faults] == [(line, True)]


def test_all_of_a_files_faults_are_listed():
    assert sorted(fault.line for fault in read("name:\nkind: a\nkind: b\nowner: ${WHO}", "").faults) == [2, 4, 5, 6]


def test_a_syntax_error_does_not_repeat_a_secret():
    (fault,) = read("webhook:\n  secret: @hunter2-hunter2").faults
    assert "hunter2" not in fault.message


def test_variables_are_filled_in_once_and_only_in_front_matter():
    awkward = 'a: "b" #c\n${HOST}'
    front = 'webhook:\n  secret: ${KEY}\ndeliver: ["https://${HOST}/x"]\nname: $5 $$ $${KEY} $$${HOST}'
    assert read(front, "`${KEY}`", KEY=awkward, HOST="h").fields == {
        "webhook": {"secret": awkward},
        "deliver": ["https://h/x"],
        "name": "$5 $$ ${KEY} $h",
        "playbook": "`${KEY}`",
    }


@pytest.mark.parametrize(
    ("kind", "body", "playbook", "first_line"),
    [
        ("python", "print(1)", "print(1)", 4),
        ("python", "\n```python\n\nprint(1)\n```\n\n", "print(1)", 7),
        ("javascript", "~~~\nlet a = `${b}`\n~~~", "let a = `${b}`", 5),
        ("typescript", "````ts\n```\n````", "```", 5),
        ("python", "```py\na\n```\n```py\nb\n```", "```py\na\n```\n```py\nb\n```", 4),
        ("template", "```python\n{{ x }}\n```", "```python\n{{ x }}\n```", 4),
        ("markdown", "a\n---\nb", "a\n---\nb", 4),
    ],
)
def test_code_in_one_fenced_block_is_unwrapped_and_keeps_its_lines(kind, body, playbook, first_line):
    file = read(f"kind: {kind}", body)
    assert file.fields["playbook"] == playbook
    assert file.placed("playbook", "A mistake at line 2.") == (first_line + 1, f"A mistake at line {first_line + 1}.")


@pytest.mark.parametrize(("front", "words"), [("name: a", "Say `kind: javascript`"), ("kind: python", "is javascript")])
def test_a_block_whose_kind_is_in_doubt_is_refused(front, words):
    assert [(fault.line, words in fault.message) for fault in read(front, "```js\n1\n```").faults] == [(4, True)]


@pytest.mark.parametrize("phrase", ["“All good”", "Order # 5"])
def test_what_would_be_refused_bare_is_exported_in_quotes(phrase):
    fields = {"name": phrase, "condition": {"lacks": phrase}, "playbook": "hello"}
    assert reading.read(writing.text_of(fields).encode(), {}).fields == fields


def test_a_routine_in_a_yaml_file_is_a_fault_and_other_yaml_is_not(tmp_path):
    (tmp_path / "nightly.yaml").write_text("name: Nightly\nschedule: daily at 2am\n")
    (tmp_path / "ci.yml").write_text("name: CI\non:\n  schedule: []\n")
    (found,) = folders.find([tmp_path], {})
    assert found.path.name == "nightly.yaml" and "only `.md` files" in found.content.faults[0].message


def test_routines_from_another_checkout_are_out_of_reach(tmp_path):
    (tmp_path / "clone/.git").mkdir(parents=True)
    labels = ["ops/r/a.md", "ops/r/b.md", "clone/r/c.md", "clone/other/d.md"]
    assert folders.out_of_reach(labels, [tmp_path / "clone"]) == [
        "2 routines came from another path, ops/, and can be pruned only from there."
    ]
