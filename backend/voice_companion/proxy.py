"""The proxy that the environment names for an outside server."""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_AS_HTTP = {"ws": "http", "wss": "https"}


def proxy_for(url: str) -> str | None:
    """From `http_proxy`, `https_proxy` and `no_proxy`. Loopback is always reached directly."""
    place = urlsplit(url)
    if place.hostname in _LOOPBACK or proxy_bypass(place.netloc):
        return None
    proxy = getproxies().get(_AS_HTTP.get(place.scheme, place.scheme))
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
