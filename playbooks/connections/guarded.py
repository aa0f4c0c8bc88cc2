"""An HTTP client that keeps the private-address rule, for the SDKs that need httpx2. Import it only with them."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import httpcore2
import httpx2

from playbooks.connections import addresses
from playbooks.connections.hosts import PrivateHosts
from playbooks.connections.outbound import Refused


class Private(httpx2.ConnectError):
    """The host is private and not permitted. An SDK reports a failed connection, with this among its causes."""


def client(private_hosts: PrivateHosts | None, **options: Any) -> httpx2.AsyncClient:
    """None is for an endpoint that the operator set, which may be anywhere. This reads certificates from disk."""
    if unguarded := options.keys() & {"proxy", "mounts"}:
        raise TypeError(f"{min(unguarded)} would take requests around the guard")
    return httpx2.AsyncClient(transport=_Transport(private_hosts), trust_env=False, follow_redirects=False, **options)


class _Transport(httpx2.AsyncHTTPTransport):
    def __init__(self, private_hosts: PrivateHosts | None) -> None:
        # httpx2 takes no network backend. Its own pool is never made, so a rename there breaks this, and opens nothing.
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context=httpx2.create_ssl_context(),
            max_connections=None,  # callers bound their own work
            keepalive_expiry=5,
            network_backend=None if private_hosts is None else _Dialler(private_hosts),
        )


class _Dialler(httpcore2.AsyncNetworkBackend):
    """TLS starts later, on the stream returned here, and so still checks the name."""

    def __init__(self, private_hosts: PrivateHosts) -> None:
        self._private_hosts = private_hosts

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore2.SOCKET_OPTION] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        try:
            async with asyncio.timeout(timeout):
                *others, last = await addresses.permitted(host, port, self._private_hosts)
        except Refused as refusal:
            raise Private(str(refusal)) from None
        except OSError as error:
            raise httpcore2.ConnectError(f"No address was found for {host}.") from error
        network = httpcore2.AnyIOBackend()
        for address in others:
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return await network.connect_tcp(address, port, timeout, local_address, socket_options)
        return await network.connect_tcp(last, port, timeout, local_address, socket_options)
