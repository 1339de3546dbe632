"""The calls about the idle clock."""

from execbay_executor.protocol.requests import Call, omissible


class Hold(Call):
    kind = "hold"

    is_activity: bool = omissible(default=False)


class Retire(Call):
    kind = "retire"

    after_seconds: float
