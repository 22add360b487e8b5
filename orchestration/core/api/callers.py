"""Where a request comes from, for counting failed logins and requests without a token."""

from ipaddress import IPv6Address, ip_address, ip_network

from django.conf import settings
from django.http import HttpRequest


def address_of(request: HttpRequest) -> str | None:
    """Each of our proxies appends to X-Forwarded-For. What comes before that is the caller's."""
    forwarded = request.headers.get("X-Forwarded-For", "").split(",")
    proxies = settings.OPSCONSOLE_PROXIES
    reported = forwarded[-proxies] if 0 < proxies <= len(forwarded) else ""
    return _counted_as(reported) or _counted_as(request.META.get("REMOTE_ADDR", ""))


def _counted_as(text: str) -> str | None:
    try:
        address = ip_address(text.strip())
    except ValueError:
        return None
    if isinstance(address, IPv6Address):
        # One subscriber has a whole /64 to choose from.
        network = ip_network((address.packed, 64), strict=False)
        return str(address.ipv4_mapped or network.network_address)
    return str(address)
