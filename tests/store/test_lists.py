import asyncio
import random

import pytest

from store import routines, runs
from store.routines import Sight


async def every_page(rig, page, of, most):
    ids = []
    while found := await rig.read(page, of, ids[-1] if ids else None, most):
        ids += [each.id for each in found]
        if len(found) < most:
            break
    return ids


@pytest.mark.parametrize("nearby", [2, 1000])
async def test_pages_hold_exactly_what_a_person_may_see_newest_first(rig, monkeypatch, nearby):
    for module in (routines, runs):
        monkeypatch.setattr(module, "NEARBY_ROWS", nearby)
    dice = random.Random(1)
    made = {}
    for number in range(12):
        home, editor = f"C{number % 4}", f"U{number % 3}"
        made[await rig.create(webhook={}, project=home, editors=[editor])] = (home, editor)
    order = [dice.choice(list(made)) for _ in range(60)]
    admitted = await asyncio.gather(*map(rig.hook, order))
    await rig.ask_for_run(order[0], started_by="U0", tested_in="C0")
    await rig.delete(deleted := order[0])

    for sight in (None, Sight("U0", ["C1"]), Sight("U1", []), Sight("UNEW", ["C2"]), Sight("UNEW", [])):
        seen = [
            key for key, (home, editor) in made.items() if not sight or home in sight.homes or editor == sight.person
        ]
        expected = [each.run_id for routine, each in zip(order, admitted, strict=True) if routine in seen]
        assert await every_page(rig, runs.page, sight, 7) == expected[::-1]
        assert await every_page(rig, routines.page, sight, 3) == [key for key in seen[::-1] if key != deleted]


async def test_an_edit_moves_who_sees_a_routine_and_makes_a_version(rig):
    routine = await rig.create(editors=["UANN"])
    await rig.create(project="CDEV")
    await rig.create(deliver=[])
    await rig.edit(routine, editors=["UBOB"], project="CDEV")
    assert await rig.read(routines.homes) == ["CDEV", "UOWNER"]
    assert [len(await rig.read(routines.page, Sight(each, []), None, 9)) for each in ("UANN", "UBOB")] == [0, 1]
    assert [version.number for version in await rig.read(routines.latest_versions, routine, 9)] == [2, 1]


async def test_deleting_frees_a_handle_and_leaves_its_history_in_sight(rig):
    routine = await rig.routine(await rig.create())
    run = await rig.run_once(routine.id)
    await rig.delete(routine.id)
    assert await rig.read(routines.by_handle, [routine.handle]) == [None]
    sight = Sight("UANN", await rig.read(routines.homes))
    assert [each.id for each in await rig.read(runs.page, sight, None, 9)] == [run]
