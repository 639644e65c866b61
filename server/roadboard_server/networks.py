"""Which network addresses count as one client."""

import hmac
import ipaddress

_IPV6_SITE_BITS = 48
"""One subscriber may be given so short a prefix, and can then send from any address in it."""


def network_of(address: str) -> str:
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:  # A proxy may forward any text.
        return address
    if isinstance(parsed, ipaddress.IPv6Address):
        return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), _IPV6_SITE_BITS), strict=False))
    return address


def network_digest(secret_key: bytes, address: str) -> str:
    """For storing. It is keyed, since there are few enough addresses to try them all."""
    return hmac.new(secret_key, f"network:{network_of(address)}".encode(), "sha256").hexdigest()
