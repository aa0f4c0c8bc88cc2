"""A git host on loopback with one small repo, and machines that check it out."""

from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

from playbooks.connections.hosts import PrivateHosts
from playbooks.limits import MB
from playbooks.repos import Remote, Repos
from tests.gitserver import GitHost

SLUG, TOKEN = "acme/shop", "token-that-must-not-leak"
FILES = {
    "README.md": "# Shop\n",
    "src/cart.py": "def total(prices):\n    return sum(prices) + 1\n",
    "src/deep/tax.py": "RATE = 20\n",
    "deps.lock": "left-pad 1\n",
    ".gitignore": "build/\n",
}


class Rig:
    def __init__(self, folder):
        self.folder = folder
        self.host = GitHost(folder / "host")
        self.host.tokens.add(TOKEN)
        self.first = self.host.create(SLUG, FILES)
        self.answer = None
        """A handler to answer in place of git."""
        self.requests = 0
        self.machines = []
        self.repos = self.machine("data")
        app = web.Application()
        app.router.add_route("*", GitHost.ROUTE, self._handle)
        self.server = TestServer(app)

    async def _handle(self, request):
        self.requests += 1
        return await (self.answer or self.host.handle)(request)

    def machine(self, name, private_hosts="", **options):
        options = {"seconds": 60, "memory_bytes": 500 * MB, "output_bytes": MB} | options
        self.machines.append(Repos(self.folder / name / "repos", PrivateHosts(private_hosts), **options))
        return self.machines[-1]

    def remote(self, slug=SLUG, token=TOKEN, guarded=False, host="127.0.0.1"):
        return Remote(f"http://{host}:{self.server.port}/{slug}.git", token, guarded)

    async def check_out(self, target=None, *, on=None, **start):
        return await (on or self.repos).check_out(self.remote(), target, **start)

    def commit(self, files, branch="main", **options):
        return self.host.commit(SLUG, branch, files, **options)

    def on_disk(self, pattern):
        return list((self.folder / "data/repos").glob(pattern))


@asynccontextmanager
async def rig_in(folder):
    rig = Rig(folder)
    async with rig.server:
        try:
            yield rig
        finally:
            for machine in rig.machines:
                await machine.close()


async def text(checkout, path):
    return (await checkout.read(path, 1, 1000))[0]


async def run(checkout, command, network=False, keep_changes=False):
    return await checkout.run(command, network=network, keep_changes=keep_changes)
