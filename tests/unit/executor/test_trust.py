import os

import pytest

from execbay_executor.network.trust import ADDED_BUNDLE, SYSTEM_BUNDLES, TrustStore
from tests.authorities import authority

PUBLIC, ONE, TWO = map(authority, ("public", "one", "two"))
DEBIAN, RED_HAT, _ = SYSTEM_BUNDLES


@pytest.fixture
def at(tmp_path):
    def path(name):
        (found := tmp_path / name.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        return found

    return path


def test_the_images_roots_stay_and_a_replaced_authority_goes(at, tmp_path):
    at(DEBIAN).write_text(PUBLIC.strip())
    store = TrustStore({}, tmp_path)

    store.hold([ONE])
    store.hold([TWO])

    assert (at(DEBIAN).read_text(), at(ADDED_BUNDLE).read_text()) == (PUBLIC + TWO, TWO)
    assert [each.read_text() for each in at("/usr/local/share/ca-certificates").iterdir()] == [TWO]
    assert (store.variables["PIP_CERT"], store.variables["NODE_EXTRA_CA_CERTS"]) == (DEBIAN, ADDED_BUNDLE)


def test_one_that_the_image_had_is_not_taken_out(at, tmp_path):
    at(DEBIAN).write_text(PUBLIC)
    store = TrustStore({}, tmp_path)

    store.hold([PUBLIC, ONE])
    store.hold([])

    assert (at(DEBIAN).read_text(), store.variables) == (PUBLIC, {})


def test_without_a_bundle_nothing_is_touched(tmp_path):
    TrustStore({}, tmp_path).hold([])

    assert list(tmp_path.iterdir()) == []


def test_an_image_without_roots_gets_the_public_ones_too(at, tmp_path):
    at("/execbay/public-roots.pem").write_text(PUBLIC)

    TrustStore({}, tmp_path).hold([ONE])

    assert at(DEBIAN).read_text() == PUBLIC + ONE


def test_a_linked_bundle_and_the_images_own_are_added_to(at, tmp_path):
    files = [at("/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"), at("/opt/own.pem")]
    for file in files:
        file.write_text(PUBLIC)
    at(RED_HAT).symlink_to(files[0])
    store = TrustStore({"REQUESTS_CA_BUNDLE": "/opt/own.pem", "PIP_CERT": "/gone"}, tmp_path)

    store.hold([ONE])

    assert [file.read_text() for file in files] == [PUBLIC + ONE] * 2
    assert (store.variables["REQUESTS_CA_BUNDLE"], store.variables["PIP_CERT"]) == ("/opt/own.pem", RED_HAT)


def test_no_variable_names_a_bundle_that_could_not_be_written(at, tmp_path):
    os.mkfifo(at(DEBIAN))
    store = TrustStore({}, tmp_path)

    store.hold([ONE])

    assert store.variables == {"NODE_EXTRA_CA_CERTS": ADDED_BUNDLE}


@pytest.mark.parametrize("wanted", [[], [ONE], [TWO]], ids=["none", "the same", "another"])
@pytest.mark.parametrize("is_new_container", [True, False])
def test_a_saved_system_brings_back_no_authority_that_is_no_longer_wanted(
    at, tmp_path, wanted, is_new_container
):
    at(DEBIAN).write_text(PUBLIC)
    (store := TrustStore({}, tmp_path)).hold([ONE])
    store = TrustStore({}, tmp_path) if is_new_container else store

    store.take_out_leftovers()
    store.hold(wanted)

    assert at(DEBIAN).read_text() == "".join([PUBLIC, *wanted])
    assert [each.read_text() for each in at("/usr/local/share/ca-certificates").iterdir()] == wanted
