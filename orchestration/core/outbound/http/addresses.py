"""Checks URLs and IP addresses, so that a request cannot reach a private network unasked."""

import ipaddress
import re
import socket
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote, urlencode

import httpx2

from orchestration.core.errors import Invalid, Refused

_NAT64 = ipaddress.ip_network("64:ff9b::/96")


@lru_cache(maxsize=1024)
def refuse_address(address: str, *, allow_private: bool) -> str:
    """Why this IP address may not be connected to, or nothing if it may."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    # Cloud machines hand out their credentials on link-local addresses.
    if ip.is_link_local or ip.is_multicast or ip.is_unspecified:
        return f"{address} is a link-local or reserved address, which no connection may reach."
    if not (ip.is_global or allow_private):
        return f"{address} is a private address, and the connection lacks --allow-private."
    return ""


def check_base_url(text: str, *, allow_private: bool) -> None:
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL as error:
        raise Invalid("bad_url", f"That is not a URL: {error}.") from error
    if url.scheme not in ("http", "https") or not url.host or re.search(r"\s", text):
        raise Invalid("bad_url", "The URL must look like https://api.example.com/v1.")
    if not 0 < (url.port or 1) < 65536:
        raise Invalid("bad_url", f"{url.port} is not a port.")
    if url.userinfo or url.query or url.fragment:
        raise Invalid(
            "bad_url", "The URL may hold no password, ? or #. Credentials are given separately."
        )
    check_host(url.host, allow_private=allow_private)


def check_host(host: str, *, allow_private: bool) -> None:
    try:
        address = "127.0.0.1" if host == "localhost" else host
        problem = refuse_address(address, allow_private=allow_private)
    except ValueError:
        return  # a name is judged by what it resolves to, on each connection
    if problem:
        raise Invalid("private_address", problem)


@lru_cache(maxsize=256)
def join(base: str, path: str) -> httpx2.URL:
    """The path, under the connection's base URL."""
    if re.match(r"//|[A-Za-z][A-Za-z0-9+.-]*://", path):
        raise Refused("leaves_origin", "The path must be relative to the connection's URL.")
    segments = re.split(r"[/\\]", unquote(path.partition("?")[0]))
    if ".." in segments or "." in segments:
        raise Refused("leaves_origin", "The path may not hold a `.` or `..` segment.")
    try:
        bare = path in ("", "/") and httpx2.URL(base).path != "/"
        return httpx2.URL(base if bare else f"{base.rstrip('/')}/{path.lstrip('/')}")
    except httpx2.InvalidURL as error:
        raise Refused("bad_path", f"The path cannot be sent: {error}") from error


def follow(base: httpx2.URL, link: str) -> httpx2.URL:
    """Where a link leads that was given in the reply from `base`."""
    try:
        url = base.join(link.strip())
    except (httpx2.InvalidURL, ValueError) as error:
        raise Refused("bad_link", f"The link cannot be followed: {error}") from error
    if url.userinfo:
        raise Refused("bad_link", "The link holds a user name or a password.")
    return url


def origin_of(url: httpx2.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def is_among(url: httpx2.URL, others: Iterable[str]) -> bool:
    """Whether it has the origin of one of them."""
    return origin_of(url) in (origin_of(httpx2.URL(each)) for each in others)


def with_parameter(url: httpx2.URL, name: str, value: str) -> httpx2.URL:
    """The others keep their spelling, since a link may be signed."""
    added = urlencode({name: value}).encode()
    pairs = filter(None, url.query.split(b"&"))
    kept = [each for each in pairs if unquote(each.partition(b"=")[0]) != name]
    return url.copy_with(query=b"&".join([*kept, added]))


def resolve(host: str, port: int, *, allow_private: bool) -> list[str]:
    """The host's addresses, if all of them may be connected to."""
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = [str(entry[4][0]) for entry in found]
    for address in addresses:
        if problem := refuse_address(address, allow_private=allow_private):
            raise Refused("private_address", problem)
    return addresses
