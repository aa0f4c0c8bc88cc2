import asyncio

from playbooks import worker
from playbooks.budget import Budget
from playbooks.limits import MB, result_too_large
from tests.service.rig import eventually


def test_sizes_that_round_alike_are_given_in_bytes():
    assert "1,048,577 bytes, past the limit of 1 MB (1,048,576 bytes)" in result_too_large("x" * (MB + 1), MB)
    assert "2 MB, past the limit of 1 MB." in result_too_large("x" * 2 * MB, MB)


async def test_memory_is_measured_in_utf_8_and_a_script_can_tell_that_it_is_full(rig):
    source = """
    for (const n of [200000, 600000]) console.log((await bot.remember('k', 'é'.repeat(n))).remembered)
    console.log((await bot.recall('k')).length)
    """
    run = await rig.run(source, kind="javascript")
    assert (run.status, run.result) == ("warned", "true\nfalse\n200000")


async def test_a_job_passes_others_only_with_room_that_they_will_not_need():
    budget, running = Budget(32), set()

    async def job(name, size):
        async with budget.share(size):
            running.add(name)
            try:
                await asyncio.Event().wait()
            finally:
                running.remove(name)

    sizes = {"first": 20, "second": 25, "slim": 7, "in the way": 5, "huge": 99}
    tasks = {name: asyncio.create_task(job(name, size)) for name, size in sizes.items()}
    for expected in ({"first", "slim"}, {"second", "in the way"}, {"huge"}):
        await eventually(lambda expected=expected: running == expected)
        for name in expected:
            tasks[name].cancel()
    await asyncio.wait(tasks.values())
    assert running == set()


async def test_large_jobs_wait_for_the_budget_and_small_ones_do_not():
    async with worker._LARGE_INPUTS.share(25 * MB):
        large = asyncio.create_task(worker.run(int, input_bytes=25 * MB, seconds=30))
        for size in (MB, 2 * MB):
            assert await worker.run(int, input_bytes=size, seconds=30) == 0
        assert not large.done()
    assert await large == 0
