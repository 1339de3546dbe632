"""What a supervisor can do beyond the first release's, which lists nothing in its greeting.

A supervisor outlives upgrades, so a caller sends a new field only where its capability is listed.
A new call needs none: an unknown one is refused as `restart_required`.
"""

from enum import StrEnum


class Capability(StrEnum):
    # It keeps the records of ended commands on the volume, and serves those of earlier boots.
    KEPT_RECORDS = "kept-records"
    # `hold` limits how long a lossless command waits for the next read.
    LIMITED_HOLD = "limited-hold"
    # `size` asks for a smaller page of output.
    PAGE_SIZE = "page-size"
    # A jail's layout takes `has_input`.
    JAIL_WITHOUT_INPUT = "jail-without-input"
    # A jail takes `shown`.
    SHOWN_JAILS = "shown-jails"
    # Both containers' settings take `certificates`.
    CERTIFICATES = "certificates"
    # It keeps the system's changes, takes and restores snapshots, and its settings take `system`.
    SNAPSHOTS = "snapshots"
