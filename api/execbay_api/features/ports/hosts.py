"""The host name of a preview: `<id>-<token>.<domain>`. Nothing else knows that form. Pure."""

import re
from urllib.parse import urlsplit

_LABEL = re.compile(r"([0-9]{1,5}-[0-9a-f]{12})-([0-9a-f]{26})")


class PreviewHosts:
    def __init__(self, domain: str, public_url: str) -> None:
        """Previews come through the same proxy as the API, so they have its scheme and its port."""
        public = urlsplit(public_url)
        is_usual = public.port in (None, {"http": 80, "https": 443}.get(public.scheme))
        self.domain = domain
        self._suffix = f".{domain}"
        self._scheme = public.scheme
        self.authority = domain if is_usual else f"{domain}:{public.port}"

    def origin(self, port_id: str, token: str) -> str:
        return f"{self._scheme}://{port_id}-{token}.{self.authority}"

    def label(self, host_header: str) -> str | None:
        """What stands before the domain. None for any other host, such as the API's."""
        name = host_header.partition(":")[0].lower().removesuffix(".")
        return name.removesuffix(self._suffix) if self.domain and name.endswith(self._suffix) else None

    @staticmethod
    def id_and_token(label: str) -> tuple[str, str] | None:
        match = _LABEL.fullmatch(label)
        return (match[1], match[2]) if match else None
