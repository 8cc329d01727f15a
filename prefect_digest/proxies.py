"""Which proxy a request goes through, by the usual environment variables."""

from urllib.request import getproxies, proxy_bypass


def proxy_for(scheme: str, origin: str, proxies: dict[str, str] | None = None) -> str | None:
    """Not aiohttp's `trust_env`, which would also send the passwords in ~/.netrc."""
    proxies = getproxies() if proxies is None else proxies
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(origin):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
