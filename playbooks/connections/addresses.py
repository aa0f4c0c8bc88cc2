"""The private-address rule, for connections that do not go through `Outbound`."""

import asyncio
import socket

from playbooks.connections.hosts import PrivateHosts
from playbooks.connections.outbound import not_public


async def permitted(host: str, port: int, private_hosts: PrivateHosts | None) -> list[str]:
    """Dial these and not the name, which can change between check and use. Raises Refused, or OSError from DNS."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except UnicodeError:  # an empty or overlong label
        raise socket.gaierror(socket.EAI_NONAME, "Not a host name") from None
    addresses = dict.fromkeys(str(address[0]) for *_, address in found)
    allowed = [address for address in addresses if private_hosts is None or private_hosts.permits(host, address)]
    if not allowed:
        raise not_public(host)
    return allowed
