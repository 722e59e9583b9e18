"""The proxy that the environment names for an outside server."""

import re
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

_LOOPBACK = re.compile(r"localhost|127(?:\.\d+){3}|::1")
_AS_HTTP = {"ws": "http", "wss": "https"}


def proxy_for(url: str) -> str | None:
    """From `http_proxy`, `https_proxy` and `no_proxy`. Loopback is always reached directly."""
    place = urlsplit(url)
    if _LOOPBACK.fullmatch(place.hostname or "") or proxy_bypass(place.netloc.rpartition("@")[2]):
        return None
    proxy = getproxies().get(_AS_HTTP.get(place.scheme, place.scheme))
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
