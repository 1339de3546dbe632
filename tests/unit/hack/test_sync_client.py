from devenv import sync_client


def test_the_synchronous_client_is_current():
    written = {path.name: path.read_text() for path in sync_client.TARGET.glob("*.py")}

    assert written == sync_client.render(), "run hack/generate"
