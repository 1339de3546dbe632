"""What the API remembers for a workspace: the host keys that it has pinned, and how often secrets were used.

It is stored as JSON in a ConfigMap, which outlives the Workspace, so every release must read this form.
"""

from typing import Literal

from pydantic import AwareDatetime

from execbay_crds.meta import Model

ENTRY = "records.json"
PINS = 500


def config_map_name(workspace: str) -> str:
    return f"{workspace}.records"


class Pin(Model):
    # As in known_hosts: the type, a space and Base64.
    key: str
    pinned_at: AwareDatetime


class Records(Model):
    version: Literal[1] = 1
    # By `host:port`.
    pins: dict[str, Pin] = {}
    # By the key's name, and then by reference. A rotation of the key gives no use back.
    uses: dict[str, dict[str, int]] = {}

    def used(self, holder: str, ref: str) -> int:
        return self.uses.get(holder, {}).get(ref, 0)
