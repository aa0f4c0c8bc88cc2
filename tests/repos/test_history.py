import random

import pytest

from playbooks.repos import BadPath, BranchMoved, RepoError
from tests.repos.rig import SLUG, text


async def test_edits_are_committed_and_pushed_and_a_repeat_is_harmless(rig, checkout):
    await checkout.commit("Nothing yet")
    start = await checkout.snapshot()
    assert (checkout.target, start.head, start.dirty, start.pack) == ("main", rig.first, False, b"")
    await checkout.replace("src/cart.py", " + 1", "")
    await checkout.write("tests/test_cart.py", "assert True\n")
    await checkout.delete("README.md")
    edited = await checkout.snapshot()
    assert (edited.dirty, edited.changed) == (True, ("README.md", "src/cart.py", "tests/test_cart.py"))
    assert "-    return sum(prices) + 1\n+    return sum(prices)\n" in await checkout.diff(10_000)
    cut = await checkout.diff(100)
    assert len(cut) == 100 and "cut short" in cut

    await checkout.commit("Mend the total")
    await checkout.push("fix/total")
    await checkout.push("fix/total")
    done = await checkout.snapshot()
    assert (done.dirty, done.changed, done.head) == (False, edited.changed, rig.host.head(SLUG, "fix/total"))
    assert rig.host.git(SLUG, "log", "--format=%an: %s", "main..fix/total") == "Watchbill: Mend the total\n"


async def test_a_branch_is_measured_from_where_it_left_the_target(rig):
    head = rig.commit({"new.txt": "new\n"}, "work")
    rig.commit({"README.md": "Moved on\n"})
    snapshot = await (await rig.check_out("main", branch="work")).snapshot()
    assert (snapshot.base, snapshot.head, snapshot.changed) == (rig.first, head, ("new.txt",))


async def test_a_moved_branch_is_not_overwritten_and_can_be_merged(rig, checkout):
    await checkout.write("ours.txt", "ours\n")
    await checkout.commit("Ours")
    newer = rig.commit({"README.md": "Moved on\n"})
    theirs = rig.commit({"theirs.txt": "theirs\n"}, "work")
    with pytest.raises(BranchMoved):
        await checkout.push("work")
    assert rig.host.head(SLUG, "work") == theirs

    assert await checkout.merge("work") == ()
    await checkout.push("work")
    snapshot = await checkout.snapshot()
    assert (snapshot.base, snapshot.changed) == (newer, ("ours.txt", "theirs.txt"))


async def test_a_clean_merge_commits_the_work_and_moves_the_base(rig, checkout):
    await checkout.write("ours.txt", "ours\n")
    newer = rig.commit({"README.md": "Moved on\n", "deps.lock": None})
    assert await checkout.merge("main") == ()
    merged = await checkout.snapshot()
    assert (merged.base, merged.changed, merged.dirty) == (newer, ("ours.txt",), False)
    assert await text(checkout, "README.md") == "Moved on\n"
    with pytest.raises(BadPath):
        await text(checkout, "deps.lock")
    assert await checkout.merge("main") == ()
    assert (await checkout.snapshot()).head == merged.head
    with pytest.raises(RepoError, match="no branch `gone`"):
        await checkout.merge("gone")


async def test_a_conflict_is_resolved_on_another_machine(rig, checkout):
    await checkout.write("README.md", "Ours\n")
    newer = rig.commit({"README.md": "Theirs\n", "other.txt": "other\n"})
    before = await checkout.snapshot()
    assert await checkout.conflicts_with("main") == ("README.md",)
    assert await checkout.snapshot() == before
    assert await checkout.merge("main") == await checkout.merge("main") == ("README.md",)
    snapshot = await checkout.snapshot()
    assert (snapshot.merging, snapshot.base, snapshot.changed) == (newer, newer, ("README.md",))

    rig.commit({"later.txt": "later\n"})
    rebuilt = await rig.check_out(on=rig.machine("other"), snapshot=snapshot)
    assert await text(rebuilt, "README.md") == "<<<<<<< ours\nOurs\n=======\nTheirs\n>>>>>>> theirs\n"
    with pytest.raises(BadPath, match=r"markers remain in README\.md"):
        await rebuilt.commit("Merge")
    await rebuilt.write("README.md", "Both\n")
    await rebuilt.commit("Merge")
    await rebuilt.push("work")
    assert rig.host.git(SLUG, "rev-parse", "work^2").strip() == newer
    assert await rebuilt.conflicts_with("main") == ()


async def test_work_outlives_a_rewritten_target_while_the_remote_has_its_base(rig):
    rig.commit({"dropped.txt": "dropped\n"})
    checkout = await rig.check_out()
    await checkout.write("ours.txt", "ours\n")
    snapshot = await checkout.snapshot()
    rig.host.git(SLUG, "update-ref", "refs/heads/main", rig.first)
    assert await text(await rig.check_out(on=rig.machine("second"), snapshot=snapshot), "ours.txt") == "ours\n"
    rig.host.git(SLUG, "gc", "--prune=now")
    with pytest.raises(RepoError, match="history was rewritten"):
        await rig.check_out(on=rig.machine("third"), snapshot=snapshot)


async def test_an_edit_that_makes_the_snapshot_too_large_is_undone(checkout, monkeypatch):
    monkeypatch.setattr("playbooks.repos.history.MOST_PACK_BYTES", 10_000)
    await checkout.write("small.txt", "kept\n")
    before = await checkout.snapshot()
    await checkout.write("large.txt", random.Random(0).randbytes(20_000).hex())
    with pytest.raises(RepoError, match="undone"):
        await checkout.snapshot()
    assert await checkout.snapshot() == before
    with pytest.raises(BadPath):
        await text(checkout, "large.txt")
