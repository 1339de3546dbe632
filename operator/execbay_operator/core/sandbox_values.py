"""The chart's `sandbox` values."""

from typing import Literal

from execbay_crds.meta import Model
from execbay_crds.quantity import Quantity

Profile = Literal["unconfined", "localhost", "off"]


class LocalhostProfiles(Model):
    seccomp: str = "execbay-sandbox.json"
    app_armor: str = "execbay-sandbox"


class SandboxValues(Model):
    profile: Profile = "unconfined"
    localhost: LocalhostProfiles = LocalhostProfiles()
    cpu: Quantity = "1"
    memory: Quantity = "2Gi"
    work_size: Quantity = "10Gi"

    @property
    def has_jails(self) -> bool:
        return self.profile != "off"
