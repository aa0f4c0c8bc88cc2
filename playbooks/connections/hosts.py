"""Which hosts a routine may reach: those it names, and on private networks only those the operator lists."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from yarl import URL

_NAME = re.compile(r"(?:[a-z0-9_][a-z0-9_-]{0,62}\.)*[a-z0-9_][a-z0-9_-]{0,62}")
_ENDS_IN_NUMBER = re.compile(r"(?:^|\.)(?:\d+|0x[0-9a-f]*)$")
_ENTRY = re.compile(
    r"(?:https?://)?(?P<wildcard>\*\.)?(?P<host>\[[^\]]+\]|[^\s/:?#@]+)(?::\d{1,5})?(?:[/?#]\S*)?", re.IGNORECASE
)

# The path is consumed too, so that an address inside it or in the query names no host.
_PATH = r"""(?:[/?#][^\s<>"'`)\]|]*+)?"""
_NAMED = re.compile(
    rf"""
      https?://(?:[\w.~%:+-]*+@)?(?P<linked>\[[0-9a-f:.]++\]|[\w.-]++)(?![{{$%@\\])(?::\d++)?{_PATH}
    | (?<![\w.@/\\$%+}}-])(?P<bare>[\w-]++\.[\w.-]++)(?![(\[{{=]|[\w+.-]{{0,64}}@)(?::\d++)?{_PATH}
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Left out on purpose: endings that are as often a file type or a field, such as md, py, sh, rs, pl, id, name and info.
_ENDING = re.compile(
    "com|org|net|edu|gov|mil|io|ai|co|biz|xyz|tv|fm|gg|ly|eu|uk|us|ca|de|fr|nl|be|ch|es|pt|it|ie|se|dk|fi|cz|ru|ua"
    "|jp|cn|kr|tw|hk|sg|au|nz|br|mx|za|xn--.+"
)
_ENDING_OF_LONG_NAMES = re.compile("app|dev|cloud|tech|example|internal")
_OBJECT = re.compile("payload|event|headers|body|bot|self|this|os|sys|process|java|system")

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Reserved, though `is_global` passes them in some versions of Python.
_RESERVED = (IPv4Network("192.0.0.0/24"), IPv4Network("192.88.99.0/24"), IPv6Network("3fff::/20"))


def canonical_host(text: str) -> str:
    """The one spelling of a name or an address that rules compare and requests use. Raises ValueError."""
    if len(text) > 254 or "%" in text:
        raise ValueError("not a host")
    if ":" in text:
        return str(IPv6Address(text.removeprefix("[").removesuffix("]")))
    host = (text.lower() if text.isascii() else URL.build(host=text).raw_host or "").removesuffix(".")
    if not _NAME.fullmatch(host):
        raise ValueError("not a host")
    # The system reads 127.1, 0x7f000001 and 0177.0.0.1 as addresses too. Only the plain form is accepted.
    return str(IPv4Address(host)) if _ENDS_IN_NUMBER.search(host) else host


def is_address(host: str) -> bool:
    """Whether a canonical host is an IP address."""
    return ":" in host or host.rpartition(".")[2].isdigit()


def hosts_named_in(text: str) -> tuple[str, ...]:
    """The hosts of a text's URLs and bare domains, in order. A word that may be something else is left out."""
    hosts: dict[str, None] = {}
    for linked, bare in dict.fromkeys(_NAMED.findall(text)):
        written = (linked or bare).rstrip(".-_")
        if linked or _is_domain(written):
            with suppress(ValueError):
                hosts[canonical_host(written)] = None
    return tuple(hosts)


def _is_domain(word: str) -> bool:
    labels = word.split(".")
    first, ending = labels[0].lower(), labels[-1]
    if len(labels) < 2 or "_" in word or _OBJECT.fullmatch(first):
        return False
    if len(labels) > 2 and ((first == "www" and ending.isalpha()) or _ENDING_OF_LONG_NAMES.fullmatch(ending)):
        return True
    # Capitals mark a product, as in ASP.NET.
    return ending.lower() == "com" or bool(_ENDING.fullmatch(ending))


def read_host(text: str) -> str:
    """One entry of a routine's `hosts`, however it was written."""
    text = text.strip()
    if text == "*":
        return text
    with suppress(ValueError):
        entry = _ENTRY.fullmatch(text)
        host = canonical_host(entry["host"] if entry else text)
        if not (entry and entry["wildcard"]):
            return host
        if not is_address(host):
            return f"*.{host}"
    raise ValueError(f"{text[:80]!r} is not a host. Write it like example.com or *.example.com, or * for any.")


def allows(hosts: Sequence[str], host: str) -> bool:
    """Whether an entry covers the host. `*.example.com` covers every name under example.com, but not that name."""
    host = host.lower().removesuffix(".")
    return any(entry in ("*", host) or (entry.startswith("*.") and host.endswith(entry[1:])) for entry in hosts)


class PrivateHosts:
    """The operator's WATCHBILL_PRIVATE_HOSTS: the exceptions to "public addresses only"."""

    def __init__(self, setting: str) -> None:
        self.permits = lru_cache(maxsize=1024)(self._permits)  # each delivery to an address asks
        self._names: list[str] = []
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in filter(None, map(str.strip, setting.split(","))):
            try:
                self._add(entry)
            except ValueError:
                raise ValueError(
                    f"{entry!r} is not a host name, an address or a CIDR range. "
                    "Write it like wiki.internal or 10.0.0.0/8, with no scheme or port."
                ) from None

    def _add(self, entry: str) -> None:
        host = canonical_host(entry.removeprefix("*.")) if "/" not in entry else None
        if host is None or (is_address(host) and not entry.startswith("*.")):
            self._networks.append(ip_network(host or entry, strict=False))
        else:
            self._names.append(read_host(entry))

    def lists(self, host: str) -> bool:
        """Whether a canonical host is known, without DNS, to be on the operator's own network."""
        if is_address(host):
            return any(ip_address(host) in network for network in self._networks)
        return host == "localhost" or allows(self._names, host)

    def _permits(self, host: str, address: str) -> bool:
        """Whether a request for `host` may connect to `address`."""
        try:
            written = ip_address(address)
        except ValueError:
            return False
        reached = _unwrapped(written)
        return (
            _is_public(reached)
            or allows(self._names, host)
            or any(written in network or reached in network for network in self._networks)
        )


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if any."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _RESERVED)
