import ssl

import pytest
from kubernetes.aio.config import ConfigException

from execbay_kube.proxy import session_through


@pytest.mark.parametrize(
    "url",
    ["ftp://me:hunter2@bastion", "me:hunter2@bastion:3128", "http://me:hunter2@bastion:port", "http://", 7],
)
def test_a_mistaken_url_is_named_but_not_quoted(url):
    with pytest.raises(ConfigException, match="proxy-url") as raised:
        session_through(url, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))

    assert "hunter2" not in str(raised.value)
