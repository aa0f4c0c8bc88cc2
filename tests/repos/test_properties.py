import asyncio
import shutil
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playbooks.repos import BadPath, files
from tests.repos.rig import rig_in, text

PARTS = ["..", ".", "", "a", "b", "up", "out", "loop", "inner", "hidden", "secret", ".git", ".GiT", "\0", "x" * 300]
paths = st.lists(st.sampled_from(PARTS), max_size=5).map("/".join)
names = st.sampled_from(["README.md", "src", "src/deep/tax.py", "src/deep", "build/out", "-n", "ü *", ":a/b\nc"])
steps = st.one_of(
    st.tuples(st.just("write"), names, st.text("ab\r\né", max_size=8)),
    st.tuples(st.just("delete"), names),
    st.tuples(st.just("commit"), st.just("Work")),
    st.tuples(st.just("merge"), st.sampled_from(["main", "other"])),
)


@settings(max_examples=400)
@given(paths)
def test_a_path_stays_inside_or_is_refused(tmp_path_factory, path):
    root = tmp_path_factory.getbasetemp() / "paths/tree"
    if not root.exists():
        (root / "a/.git").mkdir(parents=True)
        (root.parent / "secret").touch()
        for name, place in {"up": "..", "out": "../secret", "loop": "loop", "inner": "a", "hidden": "a/.git"}.items():
            (root / name).symlink_to(place)
    with suppress(BadPath):
        place = root / files.locate(root, path)
        assert place.resolve() == place and place.is_relative_to(root) and ".git" not in place.parts


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@settings(max_examples=15)
@given(st.lists(steps, min_size=3, max_size=10))
def test_a_snapshot_rebuilds_the_same_work_elsewhere(tmp_path_factory, steps):
    async def contents(checkout):
        return {name: await text(checkout, name) for name in (await checkout.list("", None, 100))[0]}

    async def check():
        async with rig_in(tmp_path_factory.mktemp("snapshots")) as rig:
            checkout = await rig.check_out()
            rig.commit({"src/deep/tax.py": "RATE = 5\n"}, "other")
            rig.commit({"README.md": "Moved on\n"})
            for name, *arguments in steps:
                with suppress(BadPath):
                    await getattr(checkout, name)(*arguments)
            snapshot = await checkout.snapshot()
            rebuilt = await rig.check_out(on=rig.machine("other"), snapshot=snapshot)
            assert vars(await rebuilt.snapshot()) | {"pack": b""} == vars(snapshot) | {"pack": b""}
            assert await contents(rebuilt) == await contents(checkout)

    asyncio.run(check())
