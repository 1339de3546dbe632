from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError


class OAuthError(ApiError):
    """A refusal that OAuth has a name of its own for, such as `invalid_grant`."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(Code.INVALID_REQUEST, message)
        self.name = name
        self.status = 400
