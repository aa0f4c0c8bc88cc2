"""A script that is at work for as long as the faults last, by which each hand-over is timed."""

import asyncio
import time
from contextlib import suppress

from aiohttp import web

from tests.scripted import Site


class Canary(Site):
    """The site that the script keeps asking. It holds each request, and sees which node it comes from."""

    def __init__(self, nodes):
        super().__init__()
        self._nodes = nodes
        self.all_clear = asyncio.Event()
        self.hand_overs = []
        """Seconds from each fault of the script's process until another process asked."""
        self._node = self._pid = self._struck_at = None

    @property
    def script(self):
        return f"while ((await bot.fetch('{self.url}/')).text !== 'clear');"

    def struck(self, node):
        if node is self._node and node.pid == self._pid:
            self._struck_at = time.monotonic()

    def woke(self, node):
        if node is self._node and node.pid == self._pid:
            self._struck_at = None

    async def _receive(self, request):
        _, port = request.transport.get_extra_info("peername")
        node = next((node for node in self._nodes if node.calls_from(port)), None)
        if self._struck_at and not (node and node.pid == self._pid):
            self.hand_overs.append(time.monotonic() - self._struck_at)
            self._struck_at = None
        self._node, self._pid = node, node and node.pid
        with suppress(TimeoutError):
            await asyncio.wait_for(self.all_clear.wait(), 20)
        return web.Response(text="clear" if self.all_clear.is_set() else "not yet")
