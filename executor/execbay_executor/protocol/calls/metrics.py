"""The call about what the `shell` container uses."""

from execbay_executor.protocol.requests import Call


class ReadMetrics(Call):
    """The first one begins the sampling. The reply has `samples`, the oldest first."""

    kind = "metrics.read"
