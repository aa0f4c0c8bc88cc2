"""What must hold once the faults have stopped, judged by the API, by what reached the outside and by the logs."""

import re
from collections import Counter, defaultdict
from datetime import datetime

from bot.local.cast import APPROVALS, OLIVE
from tests.faults.load import TICK_SECONDS
from tests.faults.outside import TOKEN
from tests.service.rig import UNFINISHED

LOST = "An acknowledged event or follow-up lost"
TWICE = "A run or tick recorded twice, or a tick unaccounted for"
ORDER = "Out of order for a routine and destination"
WRITE = "An outside write repeated, or its doubt unreported"
APPROVAL = "An approval bypassed, or a decision lost"
STUCK = "Stuck"
CRASH = "A crash"
KINDS = (LOST, TWICE, ORDER, WRITE, APPROVAL, STUCK, CRASH)

UNCONFIRMED = "URL, of which after the site took it and then failed or hung up"

_IN_DOUBT = re.compile("nobody knows whether it arrived|may have arrived")


def unsettled(stage, runs):
    """What is still to do, in words."""
    left = [f"run {run['id']} of {run['routine']} is {run['status']}" for run in runs if run["status"] in UNFINISHED]
    for run in runs:
        pending = [each for each in run["deliveries"] if each["state"] == "pending"]
        left += [f"run {run['id']} of {run['routine']} has yet to be sent: {each}" for each in pending]
    copies = defaultdict(list)
    for request in stage.slack.workspace.messages_in(APPROVALS):
        copies[TOKEN.search(request.words)[0]].append(request)
    still_asking = [token for token, of_one in copies.items() if all(each.buttons for each in of_one)]
    return left + [f"the request for {token} still has its buttons" for token in still_asking]


class Audit:
    def __init__(self, stage, load, runs, ticks_until):
        self._stage, self._load, self._runs, self._ticks_until = stage, load, defaultdict(list), ticks_until
        for run in runs:
            self._runs["followups" if run["trigger"] == "followup" else run["routine"]].append(run)
        self.work = Counter()
        self.duplicates = Counter()

    def violations(self):
        """Each is its kind, and what was seen."""
        for flow in self._load.flows:
            yield from self._events(flow)
        for flow in self._load.schedules:
            yield from self._ticks(flow)
        for flow in (*self._load.flows, *self._load.schedules):
            yield from self._deliveries(flow)
        yield from self._followups()
        yield from self._crashes()

    def _events(self, flow):
        runs = self._runs[flow.handle]
        self.work["Webhooks acknowledged"] += len(flow.tokens)
        if len(runs) != len(flow.tokens):
            kind = LOST if len(runs) < len(flow.tokens) else TWICE
            yield kind, f"{flow.handle} has {len(runs)} runs for {len(flow.tokens)} events"
            return
        # Its sender has one event in flight at a time, so the ledger has them in the order of sending.
        for token, run in zip(flow.tokens, runs, strict=True):
            said = f"run {run['id']} for {token} is {run['status']}: {run['reason'] or run['result']}"
            in_doubt = flow.writes and run["status"] == "failed" and bool(_IN_DOUBT.search(run["reason"]))
            if run["status"] == "done" and token not in run["result"].lower():
                yield ORDER, said
            if run["status"] not in ("done", *UNFINISHED, *["rejected"] * flow.gated) and not in_doubt:
                yield LOST, said
            if flow.writes:
                yield from self._write(token, run, in_doubt, said)
            if flow.gated:
                yield from self._approval(token, run, said)

    def _write(self, token, run, in_doubt, said):
        times = len(self._stage.site.written[token])
        self.work["Outside writes"] += times
        self.work["Writes reported as in doubt"] += in_doubt
        if times > 1 or (times and run["status"] != "done" and not in_doubt):
            yield WRITE, f"it was written {times} times, and {said}"
        # The site may have answered 429 or 503 and done nothing, which the playbook is told.
        if not times and any("(answered 200)" in step["summary"] for step in run["steps"]):
            yield WRITE, f"it was never written, and {said}"

    def _approval(self, token, run, said):
        decision, written = self._load.decisions.get(token), self._stage.site.written[token]
        approved = decision and decision.label == "Approve"
        self.work["Requests approved" if approved else "Requests rejected"] += bool(decision)
        if not approved and (written or run["status"] not in ("rejected", *UNFINISHED)):
            yield APPROVAL, f"nobody approved it, and {said}"
        elif written and written[0] < decision.first_pressed_at:
            yield APPROVAL, f"it was written before it was approved, and {said}"
        elif approved and run["status"] == "rejected":
            yield APPROVAL, f"it was approved, and {said}"
        elif decision and decision.acknowledged and run["status"] == "waiting":
            yield APPROVAL, f"{decision.label} was acknowledged, and {said}"

    def _ticks(self, flow):
        expected = _seconds(flow.routine["next_run"])
        for run in sorted(self._runs[flow.handle], key=lambda run: run["due_at"]):
            if (due := _seconds(run["due_at"])) != expected:
                yield TWICE, f"run {run['id']} of {flow.handle} is for a tick {due - expected:+} s from the next"
            missed = re.match(r"(\d+) ticks? w\w+ missed", run["reason"] or "")
            ticks = int(missed[1]) if missed else 1
            self.work["Ticks accounted for"] += ticks
            expected = due + ticks * TICK_SECONDS
        if expected <= self._ticks_until:
            yield TWICE, f"{flow.handle} has no row for its last ticks"

    def _deliveries(self, flow):
        due = [run["id"] for run in self._runs[flow.handle] if run["status"] in ("done", "warned")]
        posts = [each for each in self._stage.site.delivered if each.routine == flow.handle]
        if len({(each.id, each.run) for each in posts}) != len({each.run for each in posts}):
            yield TWICE, f"a result of {flow.handle} reached its URL under two ids"
        own = {run["id"] for run in self._runs[flow.handle]}
        for run, times in Counter(each.run for each in posts).items():
            self.duplicates[UNCONFIRMED] += min(times - 1, self._stage.site.unconfirmed[run])
        in_slack = [run for run in self._runs_shown(flow.channel) if run in own]
        for place, arrived in (("URL", [each.run for each in posts]), ("Slack", in_slack)):
            firsts = list(dict.fromkeys(arrived))
            self.work[f"Results delivered to {'a URL' if place == 'URL' else place}"] += len(firsts)
            self.duplicates[place] += len(arrived) - len(firsts)
            if missing := sorted(set(due) - set(firsts)):
                yield LOST, f"{len(missing)} runs of {flow.handle} never reached {place}: {missing[:10]}"
            if unearned := sorted(set(firsts) - set(due)):
                yield APPROVAL, f"runs {unearned[:10]} of {flow.handle} reached {place} without having finished well"
            if flow.ordered and firsts != sorted(firsts):
                early = next(run for run, rightly in zip(firsts, sorted(firsts), strict=True) if run != rightly)
                yield ORDER, f"run {early} of {flow.handle} reached {place} ahead of an earlier one"

    def _runs_shown(self, channel):
        """In the order of reading. A digest goes on in its thread and then, all of it again, in a file."""
        posts = defaultdict(list)
        for message in self._stage.slack.workspace.messages_in(channel):
            posts[message.thread_ts or message.ts].append(message)
        for parts in posts.values():
            files = [file.content for part in parts for file in part.files]
            yield from map(int, re.findall(r"\brun (\d+)", "\n".join(files or [part.words for part in parts])))

    def _followups(self):
        runs, acknowledged = self._runs["followups"], self._load.followups()
        self.work["Follow-ups acknowledged"] += len(acknowledged)
        fired = defaultdict(list)
        for run in runs:
            fired[TOKEN.search(run["result"])[0]].append(run["id"])
        told = Counter(self._runs_shown(OLIVE))
        for token in acknowledged:
            if not any(told[run] for run in fired[token]):
                yield LOST, f"{token} has the runs {fired[token]}, and its person was never told"
        for token, its_runs in fired.items():
            if len(its_runs) > 1:
                yield TWICE, f"{token} fired as runs {its_runs}"
        self.work["Results delivered to Slack"] += sum(bool(told[run["id"]]) for run in runs)
        self.duplicates["Slack"] += sum(max(told[run["id"]] - 1, 0) for run in runs)

    def _crashes(self):
        for node in self._stage.nodes:
            yield from ((CRASH, end) for end in node.bad_ends)
            for line in node.log:
                if "Traceback" in line or "an error of its own" in line:
                    yield CRASH, f"{node.name}: {line[:300]} … {line[-200:]}"


def _seconds(moment):
    return round(datetime.fromisoformat(moment).timestamp())
