import pytest

from execbay_api.core.errors import ApiError
from execbay_api.mcp.origins import Origins

ORIGINS = Origins(["https://Execbay.example:443/", "http://[::1]:8080", "vscode-file://vscode-app"])


@pytest.mark.parametrize(
    ("given", "is_allowed"),
    [
        ([], True),
        (["https://execbay.example"], True),
        (["http://[::1]:8080"], True),
        (["vscode-file://vscode-app"], True),
        (["http://execbay.example"], False),
        (["http://execbay.example:443"], False),
        (["https://execbay.example:8443"], False),
        (["https://execbay.example.elsewhere.example"], False),
        (["https://execbay.example", "https://elsewhere.example"], False),
        (["http://[::1]"], False),
        (["null"], False),
        ([""], False),
    ],
)
def test_only_the_listed_origins_are_allowed(given, is_allowed):
    if is_allowed:
        assert ORIGINS.require(given) is None
    else:
        with pytest.raises(ApiError, match="Origin"):
            ORIGINS.require(given)
