"""`python -m bench [NAME…]` runs the named benchmarks, or all of them."""

import sys

import uvloop

from bench import backups, channels, faults, missions, peers, playbooks, repos, sandboxes, screens, size, watchers
from bench.peers import growth

BENCHMARKS = {
    "peers": peers.measure,
    "growth": growth.measure,
    "size": size.measure,
    "screens": screens.measure,
    "channels": channels.measure,
    "watchers": watchers.measure,
    "playbooks": playbooks.measure,
    "missions": missions.measure,
    "repos": repos.measure,
    "sandboxes": sandboxes.measure,
    "backups": backups.measure,
    "faults": faults.measure,
}

for name in sys.argv[1:] or BENCHMARKS:
    if name not in BENCHMARKS:
        sys.exit(f"There is no benchmark called {name}. There are: {', '.join(BENCHMARKS)}")
    print(f"\n## {name}\n", flush=True)
    uvloop.run(BENCHMARKS[name]())
