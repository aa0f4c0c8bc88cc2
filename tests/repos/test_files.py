import pytest

from playbooks.limits import MB
from playbooks.repos import BadPath, RepoError
from tests.repos.rig import SLUG, text


async def test_files_are_listed_by_path_and_glob(checkout):
    await checkout.write("src/[id]/page.ts", "")
    await checkout.delete("deps.lock")
    for path, glob, names in [
        ("src/deep/", None, ["src/deep/tax.py"]),
        ("README.md", None, ["README.md"]),
        (".", "*.py", ["src/cart.py", "src/deep/tax.py"]),
        ("src/deep", "*.py", ["src/deep/tax.py"]),
        ("", "src/*.py", ["src/cart.py"]),
        ("src", "deep/*", ["src/deep/tax.py"]),
        ("src/[id]", "**/*.ts", ["src/[id]/page.ts"]),
        ("", "*.lock", []),
    ]:
        assert await checkout.list(path, glob, 10) == (names, len(names))
    assert await checkout.list("", None, 2) == ([".gitignore", "README.md"], 5)


async def test_reading_is_bounded(checkout):
    await checkout.write("short.txt", "one\ntwo\x0c\nthree")
    assert await checkout.read("short.txt", 2, 1) == ("two\x0c\n", 3)
    assert await checkout.read("short.txt", 3, 9) == ("three", 3)
    assert await checkout.read("short.txt", 4, 9) == ("", 3)
    await checkout.write("long.txt", ("x" * 5000 + "\n") * 100)
    shown, lines = await checkout.read("long.txt", 1, 100)
    assert lines == 100 and len(shown) < 61_000
    assert "[3,000 more characters]" in shown and shown.endswith("Read on from line 30.]")


async def test_search_finds_lines_in_text_files(rig):
    rig.commit({"min.js": "RATE" * 500_000 + "\nRATE again", "logo.png": b"\0RATE", "old.txt": b"caf\xe9 RATE\r\n"})
    checkout = await rig.check_out()
    await checkout.write("new.py", "-RATE = 5\n")
    assert await checkout.search(r"RATE = \d+", "", 5) == (["new.py:1:-RATE = 5", "src/deep/tax.py:1:RATE = 20"], False)
    assert await checkout.search("(?i)rate", "src", 1) == (["src/deep/tax.py:1:RATE = 20"], False)
    assert await checkout.search("-RATE", "", 1) == (["new.py:1:-RATE = 5"], False)
    first, *others = (await checkout.search("RATE", "", 4))[0]
    assert first == f"min.js:1:{'RATE' * 75}…"
    assert others == ["min.js:2:RATE again", "new.py:1:-RATE = 5", "old.txt:1:caf\ufffd RATE"]
    assert (await checkout.search("RATE", "", 4))[1]


async def test_a_pattern_that_would_backtrack_for_ever_is_answered(checkout):
    await checkout.write("a.txt", "a" * 100_000 + "!\naaa\n")
    assert await checkout.search("^(a|aa)+$", "", 5) == (["a.txt:2:aaa"], False)


@pytest.mark.parametrize(
    ("pattern", "numbers"),
    [("^", [1, 2, 3, 4]), ("^$", [2]), ("o$", [3]), (r"one\s+two", []), ("t", [3, 4]), ("é", [4])],
)
@pytest.mark.parametrize("ending", ["", "\n"])
async def test_a_search_goes_line_by_line(checkout, pattern, numbers, ending):
    await checkout.write("a.txt", "one\n\ntwo\nthé tea" + ending)
    assert [int(each.split(":")[1]) for each in (await checkout.search(pattern, "a.txt", 9))[0]] == numbers


async def test_a_search_follows_no_link(rig):
    (outside := rig.folder / "outside.txt").write_text("private")
    rig.commit({"out": str(outside), "up": str(rig.folder)}, modes={"out": "120000", "up": "120000"})
    assert await (await rig.check_out()).search("private", "", 5) == ([], False)


async def test_a_workflow_is_changed_neither_through_a_link_nor_by_a_command(rig):
    workflow = ".github/workflows/ci.yml"
    rig.commit({workflow: "on: push", "ci": ".github/workflows"}, modes={"ci": "120000"})
    checkout = await rig.check_out()
    for call, *arguments in [
        (checkout.write, "ci/new.yml", ""),
        (checkout.replace, "ci/ci.yml", "push", "fork"),
        (checkout.delete, "ci/ci.yml"),
    ]:
        with pytest.raises(RepoError, match="workflows"):
            await call(*arguments)
    if await rig.repos.sandbox_fault():
        pytest.skip("needs bubblewrap")
    await checkout.run(f"echo x | tee {workflow} deps.lock", network=False, keep_changes=True)
    assert (await checkout.snapshot()).changed == ("deps.lock",) and await text(checkout, workflow) == "on: push"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
        (b"a\r\nb\r\nc", "\nc", "\nc\nd", b"a\r\nb\r\nc\r\nd"),
        (b"a\r\nb\nc\r\n", "b\r\n", "x\r\ny\r\n", b"a\r\nx\ny\nc\r\n"),
        (b"caf\xe9 a", " a", " b", b"caf\xe9 b"),
    ],
)
async def test_replacing_keeps_line_endings_other_bytes_and_the_mode(rig, before, old, new, after):
    rig.commit({"run.sh": before, ".gitattributes": "* text=auto eol=lf\n"}, modes={"run.sh": "100755"})
    expected = rig.commit({"run.sh": after}, "expected", modes={"run.sh": "100755"})
    checkout = await rig.check_out()
    await checkout.replace("run.sh", old, new)
    assert (await checkout.snapshot()).tree == rig.host.git(SLUG, "rev-parse", f"{expected}^{{tree}}").strip()


async def test_each_mistake_is_explained_and_changes_nothing(rig):
    outside = rig.folder / "outside.txt"
    outside.write_text("private")
    links = {"out": str(outside), "up": "..", "loop": "loop"}
    rig.commit(
        {"logo.png": b"\x89PNG\0", "huge.txt": "x" * 6 * MB, "three.txt": "aaa", **links},
        modes=dict.fromkeys(links, "120000"),
    )
    checkout = await rig.check_out()
    for reason, call, *arguments in [
        ("There is no gone", checkout.read, "gone", 1, 1),
        ("There is no gone", checkout.list, "gone", None, 1),
        ("There is no gone", checkout.delete, "gone"),
        ("is a folder", checkout.read, "src", 1, 1),
        ("is a folder", checkout.write, "", ""),
        ("is a folder", checkout.delete, "src"),
        ("binary", checkout.read, "logo.png", 1, 1),
        ("too large", checkout.replace, "huge.txt", "x", "y"),
        ("too large", checkout.write, "new.txt", "x" * 6 * MB),
        ("Only text", checkout.write, "new.txt", "\ud800"),
        ("is not in", checkout.replace, "three.txt", "b", ""),
        ("more than once", checkout.replace, "three.txt", "aa", ""),
        ("Not a directory", checkout.write, "README.md/new", ""),
        ("place in the repo", checkout.read, str(outside), 1, 1),
        ("place in the repo", checkout.write, "out", ""),
        ("place in the repo", checkout.read, "loop/../out", 1, 1),
        ("place in the repo", checkout.delete, "up/git/config"),
        ("place in the repo", checkout.search, "x", "../git", 1),
        (r"\.git folder", checkout.write, "src/.GIT/config", ""),
        ("cannot keep", checkout.write, "git~1/config", ""),
        ("cannot be used", checkout.search, "(", "", 1),
        ("lookaround", checkout.search, "a(?=b)", "", 1),
        ("repeats too much", checkout.search, r"\pL{50}", "", 1),
        ("one line", checkout.search, "a\0", "", 1),
        ("glob cannot", checkout.list, "", "../*", 1),
    ]:
        with pytest.raises(BadPath, match=reason):
            await call(*arguments)
    assert not (await checkout.snapshot()).dirty
    await checkout.delete("out")
    assert (await checkout.snapshot()).changed == ("out",) and outside.read_text() == "private"


async def test_a_link_inside_the_repo_is_followed(rig):
    rig.commit({"docs": "src/deep"}, modes={"docs": "120000"})
    checkout = await rig.check_out()
    await checkout.replace("docs/tax.py", "20", "21")
    assert (await checkout.snapshot()).changed == ("src/deep/tax.py",)
    assert await text(checkout, "docs/tax.py") == "RATE = 21\n"
