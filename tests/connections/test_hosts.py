from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from playbooks.connections.hosts import PrivateHosts, allows, hosts_named_in, read_host


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        ("Read https://Status.Example.com. Then stop.", ["status.example.com"]),
        ("[a](https://a.org/x), <https://b.org:8443|b> (http://c.org).", ["a.org", "b.org", "c.org"]),
        ("[https://a.org/x](https://b.org/y)", ["a.org", "b.org"]),
        ("b.org, then **a.org**, then https://b.org/again", ["b.org", "a.org"]),
        (
            "status.example.com/api, www.example.sh or shop.fly.dev",
            ["status.example.com", "www.example.sh", "shop.fly.dev"],
        ),
        ('fetch("http://127.0.0.1:8000/x"); fetch(`http://[::1]:80/`)', ["127.0.0.1", "::1"]),
        ("http://wiki/page and https://bücher.de", ["wiki", "xn--bcher-kva.de"]),
        ("https://user:secret@a.org/", ["a.org"]),
        ("https://a.org/?next=https://b.org&also=c.org", ["a.org"]),
        ("Mail dana@example.com or dana.co+ops@mail.example.org", []),
        ("README.md, main.py, package.json, run.sh, lib.rs, docs/example.com", []),
        ("payload.sender.id, payload.repository.org, logger.info, user.name, client.io()", []),
        ("ASP.NET 3.11.7, e.g. this, or 10.0.0.1", []),
        ("https://{host}/x, https://api.{region}.com, http://2130706433/", []),
    ],
)
def test_a_playbook_names_hosts(text, hosts):
    assert hosts_named_in(text) == tuple(hosts)


@given(st.lists(st.sampled_from(["http://", "a", "É", ".", "com", ":", "1", "[", "]", "@", "/", " ", "-", "\ud800"])))
def test_every_named_host_is_a_valid_entry(parts):
    hosts = hosts_named_in("".join(parts))
    assert tuple(map(read_host, hosts)) == hosts


@pytest.mark.parametrize(
    ("written", "entry"),
    [
        (" Example.com. ", "example.com"),
        ("HTTPS://example.com/x?y", "example.com"),
        ("example.com:8443", "example.com"),
        ("*.Example.com", "*.example.com"),
        ("*", "*"),
        ("Bücher.de", "xn--bcher-kva.de"),
        ("[0:0::1]:80", "::1"),
        ("::1", "::1"),
    ],
)
def test_an_entry_is_normalised(written, entry):
    assert read_host(written) == entry


@pytest.mark.parametrize(
    "written", ["", "a b", "a..com", "a.*.com", "*a.com", "ftp://a.com", "me@a.com", "*.1.2.3.4", "127.1"]
)
def test_a_bad_entry_is_explained(written):
    with pytest.raises(ValueError, match="is not a host"):
        read_host(written)


@pytest.mark.parametrize(
    ("hosts", "host", "allowed"),
    [
        (["a.com"], "A.com.", True),
        (["a.com"], "www.a.com", False),
        (["*.a.com"], "x.y.a.com", True),
        (["*.a.com"], "a.com", False),
        (["*.a.com"], "nota.com", False),
        (["*"], "b.org", True),
        ([], "a.com", False),
    ],
)
def test_entries_cover_hosts(hosts, host, allowed):
    assert allows(hosts, host) is allowed


@pytest.mark.parametrize("address", ["8.8.8.8", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"])
def test_public_addresses_are_permitted(address):
    assert PrivateHosts("").permits("a.com", address)


@pytest.mark.parametrize(
    "address",
    [
        *["10.0.0.1", "172.16.0.1", "192.168.0.1", "127.0.0.2", "169.254.1.1", "100.64.0.1", "224.0.0.1", "240.0.0.1"],
        *["0.0.0.0", "192.0.0.100", "::", "::1", "fe80::1%1", "fec0::1", "fd00::1", "ff0e::1", "::10.0.0.1"],
        *["64:ff9b:1::1", "2001::1"],
    ],
)
def test_other_addresses_must_be_listed(address):
    assert not PrivateHosts("other.internal, 198.18.0.0/15").permits("a.internal", address)
    assert PrivateHosts("A.internal").permits("a.internal", address)
    assert PrivateHosts("*.internal").permits("a.internal", address)
    assert PrivateHosts(address.partition("%")[0]).permits("a.internal", address)


@given(st.ip_addresses(v=4) | st.ip_addresses(network="10.0.0.0/14"), st.sampled_from(["", "10.1.0.0/16,"]))
def test_an_ipv4_address_is_judged_alike_in_every_wrapping(address, setting):
    private = PrivateHosts(setting)
    wrapped = [f"::ffff:{address}", f"64:ff9b::{address}", str(IPv6Address(0x2002 << 112 | int(address) << 80))]
    assert {private.permits("a.com", form) for form in wrapped} == {private.permits("a.com", str(address))}


def test_a_range_permits_only_its_addresses():
    private = PrivateHosts("10.1.0.0/16")
    assert [private.permits("a", address) for address in ("10.1.2.3", "10.2.0.1", "junk")] == [True, False, False]


@pytest.mark.parametrize("entry", ["10.0.0.0/33", "300.1.1.1", "*", "a b", "wiki:8080", "http://wiki", "*.10.0.0.1"])
def test_a_bad_setting_names_its_entry(entry):
    with pytest.raises(ValueError, match="is not a host name") as error:
        PrivateHosts(f"localhost, {entry}")
    assert entry in str(error.value)
