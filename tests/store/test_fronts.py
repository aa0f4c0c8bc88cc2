import random

from store import fronts, queue


async def test_a_short_front_is_all_of_its_lane(rig, monkeypatch):
    monkeypatch.setattr(fronts, "_ROWS_A_READ", 12)
    chance, queued = random.Random(1), {}
    for _ in range(12):
        routine = await rig.create()
        queued[f"runs:{routine}"] = [await rig.ask_for_run(routine) for _ in range(chance.choice((0, 1, 3, 7, 8, 15)))]

    for _ in range(20):
        keys = chance.sample(sorted(queued), chance.randint(1, 12))
        for key, jobs in zip(keys, await rig.read(queue.next_jobs, keys), strict=True):
            assert [job.run_id for job in jobs] == queued[key][: len(jobs)]
            assert len(jobs) >= min(len(queued[key]), fronts.FEW)
