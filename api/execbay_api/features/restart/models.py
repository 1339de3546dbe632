from typing import Literal

from execbay_api.core.fields import ReplyBody


class Restarted(ReplyBody):
    boot_id: str
    """Names the new life of the container."""
    state: Literal["running"]
