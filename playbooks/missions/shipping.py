"""The bot's steps on GitHub. Each acts on the commit that the steps before it have checked, and on no other."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import Any

from playbooks.connections.trackers import Ci, Pull, ServiceError
from playbooks.missions import issues, progress
from playbooks.missions.finding import Finding, excerpt, together
from playbooks.work import Work
from playbooks.workshop import calls
from playbooks.workshop.calls import Trouble
from playbooks.workshop.worktree import Worktree
from store.durations import HOUR, MINUTE
from store.worktrees import Standing

WAITING_FOR_CI = "Waiting for CI"

_NO_CI_SECONDS, _LONGEST_CI = 10 * MINUTE, 6 * HOUR
# Checks are registered one by one, so the first to finish can look like all of them.
_SETTLE_SECONDS = 30
_LAG_SECONDS = 2 * MINUTE
_SHORTEST_PAUSE, _LONGEST_PAUSE = 30, 5 * MINUTE


async def publish(work: Work, title: str, body: str) -> Finding:
    if not work.workshop.changed:
        return Finding.beside_the_point("No file has changed.")
    urls = [await work.workshop.publish(tree, title, body, reword=False) for tree, _ in work.workshop.changed]
    await issues.try_to_comment(work, f"The change is proposed in {' and '.join(urls)}")
    return Finding("verified", "Watchbill pushed the work to its pull request.", "\n".join(urls))


async def on_each_pull(
    work: Work, key: str, do: Callable[[str, Work, Worktree, Standing], Awaitable[Finding]]
) -> Finding:
    if not work.workshop.proposed:
        return Finding.beside_the_point("There is no pull request.")
    for tree, standing in work.workshop.changed:
        if standing.dirty or standing.pushed != standing.head:
            raise Trouble(f"The pull request of {tree.repo.slug} does not have the work that was checked.")
    found = [await do(key, work, tree, standing) for tree, standing in work.workshop.proposed]
    return together([each for each in found if each.applies] or found)


async def mark_ready(key: str, work: Work, tree: Worktree, standing: Standing) -> Finding:
    async def send() -> None:
        await _require_open(work, key)
        await (await tree.pulls()).mark_ready(await _as_checked(tree, standing))

    await calls.write(work, f"mark {standing.pull_url} as ready", send)
    return Finding("verified", f"Watchbill marked {_named(standing)} as ready.")


async def ci_green(key: str, work: Work, tree: Worktree, standing: Standing) -> Finding:
    await work.once("tool", f"Began to wait for CI on {_named(standing)}")
    began = work.now

    async def settled() -> dict[str, Any]:
        while await work.database.read(progress.is_open, work.run.id, key):
            (ci, least_pause), waited = await _ci(tree, standing), work.database.clock() - began
            if waited >= {"red": 0, "green": _SETTLE_SECONDS, "none": _NO_CI_SECONDS, "pending": _LONGEST_CI}[ci.state]:
                return asdict(ci)
            await calls.wait(work, max(_pause(waited), least_pause), f"{WAITING_FOR_CI} on {_named(standing)}.")
        return {"state": "pending", "detail": "It was skipped."}

    ci = await calls.read(work, f"CI on {_named(standing)}", settled)
    how = {
        "green": "GitHub reports that all checks passed on {}.",
        "red": "CI failed on {}.",
        "none": f"No CI has passed or failed on {{}} in {_NO_CI_SECONDS // MINUTE} minutes, and that is not green.",
        "pending": f"CI has not finished on {{}} in {_LONGEST_CI // HOUR} hours.",
    }[ci["state"]].format(f"{_named(standing)}, at {standing.head[:10]}")
    return Finding("verified" if ci["state"] == "green" else None, how, excerpt(ci["detail"]), ci["state"] == "red")


async def approve(key: str, work: Work, tree: Worktree, standing: Standing) -> Finding:
    if not tree.repo.approver:
        return Finding.beside_the_point(f"{tree.repo.slug} has no second identity to approve with.")

    async def send() -> None:
        await _require_open(work, key)
        await _outwait_lag(work, tree, standing)
        await (await tree.pulls(tree.repo.approver)).approve(standing.pull or 0, standing.head)

    await calls.write(work, f"approve {standing.pull_url}", send)
    return Finding(
        "verified", f"Watchbill approved {_named(standing)} as `{tree.repo.approver}`. No person reviewed it."
    )


async def merge(key: str, work: Work, tree: Worktree, standing: Standing) -> Finding:
    await work.once("tool", f"Began to merge {_named(standing)}")
    began = work.now

    async def is_merged() -> bool:
        await _require_open(work, key)
        await _outwait_lag(work, tree, standing)
        return await (await tree.pulls()).merge(standing.pull or 0, standing.head, tree.repo.merge_method)

    async def send() -> None:
        while not await is_merged():
            if (waited := work.database.clock() - began) > _LONGEST_CI:
                raise Trouble(
                    f"GitHub has not merged {_named(standing)} in {_LONGEST_CI // HOUR} hours. "
                    "It may be in a merge queue still."
                )
            await calls.wait(work, _pause(waited), f"Waiting for GitHub to merge {_named(standing)}.")

    await calls.write(work, f"merge {standing.pull_url} at {standing.head[:10]}", send)
    await tree.note(merged=True)
    return Finding(
        "verified", f"Watchbill merged {_named(standing)}, at {standing.head[:10]}.", standing.pull_url or ""
    )


async def _require_open(work: Work, key: str) -> None:
    """A person may skip the step while it waits for GitHub."""
    if not await work.database.read(progress.is_open, work.run.id, key):
        raise Trouble("A person skipped it.")


async def _ci(tree: Worktree, standing: Standing) -> tuple[Ci, float]:
    """And how long GitHub asks to be left alone. An outage is no verdict, and there are hours to look again."""
    try:
        await _as_checked(tree, standing)
        return await (await tree.pulls()).ci(standing.head), 0
    except ServiceError as error:
        if not error.passing:
            raise
        return Ci("pending", str(error)), min(error.retry_after or 0, _LONGEST_CI)


async def _outwait_lag(work: Work, tree: Worktree, standing: Standing) -> None:
    while (await _as_checked(tree, standing)).head != standing.head and work.database.clock() - work.now < _LAG_SECONDS:
        await calls.wait(work, _SHORTEST_PAUSE, f"Waiting for {_named(standing)} to show the last push.")


async def _as_checked(tree: Worktree, standing: Standing) -> Pull:
    """Its head may lag behind a push of ours, so only a commit that we do not know has moved it."""
    pull = await (await tree.pulls()).get(standing.pull or 0)
    if pull.state == "closed":
        raise Trouble(f"Someone has closed {_named(standing)}.")
    if pull.target != standing.target:
        raise Trouble(f"{_named(standing)} goes into {pull.target}, and the work was checked for {standing.target}.")
    if pull.head != standing.head and pull.head not in standing.pushed_before:
        raise Trouble(
            f"Someone has pushed to {standing.branch}, so it is no longer what was checked. "
            "Start the ticket again, and it takes their commits in."
        )
    return pull


def _named(standing: Standing) -> str:
    return f"{standing.slug}#{standing.pull}"


def _pause(waited: float) -> float:
    return min(max(waited / 4, _SHORTEST_PAUSE), _LONGEST_PAUSE)
