import pytest

from execbay_kube import certificates
from execbay_operator.decisions import permission
from tests.authorities import authority
from tests.unit.operator.scenes import SETTINGS, workspace

ONE, TWO = authority("one"), authority("two")
DAMAGED = TWO.replace(TWO.splitlines()[2], "")


def test_a_bundle_is_read_as_people_save_them(tmp_path):
    (file := tmp_path / "ca.crt").write_bytes(f"# Ünïcode\n{ONE}\n{ONE}".replace("\n", "\r\n").encode())

    assert certificates.trusted(file, f"subject=two\r\n{TWO.strip()}".replace("\n", "\r\n")) == [ONE, TWO]


@pytest.mark.parametrize(
    ("bundle", "words"),
    [
        ("/etc/ssl/company.pem", "PEM form"),
        (ONE + ONE.replace("CERTIFICATE", "PRIVATE KEY"), "no key"),
        (ONE + TWO[:100], "PEM form"),
        (ONE + DAMAGED, "number 2"),
    ],
)
def test_a_bad_bundle_is_named_and_adds_nothing(bundle, words, tmp_path):
    refusal = permission.terms_for(workspace(caBundle=bundle), SETTINGS).refusal
    (file := tmp_path / "ca.crt").write_text(bundle)

    assert (refusal.reason, words in refusal.message) == ("SettingRefused", True)
    assert certificates.trusted(None, bundle) == []
    with pytest.raises(SystemExit, match=words):
        certificates.trusted(file)


def test_the_charts_bundle_follows_its_file_while_that_is_sound(tmp_path):
    seen = []
    for content in (ONE, DAMAGED, TWO):
        (file := tmp_path / "ca.crt").write_text(content)
        seen.append(certificates.trusted(file))

    assert seen == [[ONE], [ONE], [TWO]]
