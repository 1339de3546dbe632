from execbay_api.core.settings import Settings


def test_a_proxys_range_may_be_given_by_an_address_in_it(monkeypatch):
    monkeypatch.setenv("EXECBAY_TRUSTED_PROXIES", '["10.42.0.1/16", "127.0.0.1"]')

    settings = Settings(public_url="https://execbay.example", release_namespace="execbay")

    assert list(map(str, settings.trusted_proxies)) == ["10.42.0.0/16", "127.0.0.1/32"]
