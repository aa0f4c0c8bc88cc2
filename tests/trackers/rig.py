"""Joins a client to a stand-in."""

from dataclasses import replace

import pytest

from playbooks.connections.hosts import PrivateHosts
from playbooks.connections.outbound import Outbound
from playbooks.connections.trackers import Account, ServiceError, Wanted

MARKER = "0123456789abcdef" * 2
OTHER_MARKER = "f" * 32


def loopback(max_bytes=4 << 20):
    return Outbound(PrivateHosts("127.0.0.1"), max_bytes=max_bytes, seconds=30)


def account(service, **changes):
    return replace(Account(service.kind, "work", service.url, service.token, service.user), **changes)


def bugs(service, **changes):
    return replace(Wanted(service.board, None, (), "bug", "in-progress"), **changes)


async def error_of(call, saying=None):
    with pytest.raises(ServiceError, match=saying) as caught:
        await call
    return caught.value
