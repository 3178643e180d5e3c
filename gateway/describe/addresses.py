"""Keeps the gateway from being sent into its own network by a URL that a stranger chose."""

import ipaddress
import socket
from collections.abc import Callable, Sequence
from typing import TypeAlias

from gateway.describe.page_text import UnusableError

Resolver: TypeAlias = Callable[[str], Sequence[str]]
"""From a host's name to its IP addresses."""

# Their last 32 bits are an IPv4 address, which is where the packets end up.
_CARRYING_IPV4 = tuple(map(ipaddress.IPv6Network, ("::/96", "::ffff:0:0/96", "64:ff9b::/96")))


def system_resolver(host: str) -> list[str]:
    return list(dict.fromkeys(str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)))


def addresses_of(host: str, resolve: Resolver, *, trusted: bool = False) -> Sequence[str]:
    """The addresses to connect to. Connecting by name would ask again, and could get another answer."""
    try:
        addresses = resolve(host)
    except (OSError, UnicodeError):
        addresses = ()
    if not addresses:
        raise UnusableError("its host is unknown")
    if not trusted and not all(map(_is_public, addresses)):
        raise UnusableError("its address is private")
    return addresses


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        if any(address in network for network in _CARRYING_IPV4):
            address = ipaddress.IPv4Address(address.packed[-4:])
        elif address.is_site_local or address.sixtofour:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)
