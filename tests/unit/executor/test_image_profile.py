import pytest

from execbay_executor.image import profile
from tests.linux import needs_linux

pytestmark = needs_linux


@pytest.fixture
def env(tmp_path):
    return {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin", "KEPT": "as it was"}


@pytest.mark.parametrize("login", ["", ". ~/.bashrc"])
def test_bashrc_is_read_once_whether_or_not_the_profile_reads_it(env, tmp_path, login):
    (tmp_path / ".profile").write_text(login)
    (tmp_path / ".bashrc").write_text("[[ $- == *i* ]] || return\nalias cat=false\nexport READ=$READ$'a\\n'")

    found = profile.variables(env)

    assert found["READ"] == "a\n"
    assert not found.keys() & {"KEPT", "PWD", "SHLVL"}


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("sleep 600", "did not finish"),
        ("exit", "ends or replaces"),
        ("export A=$(seq 22000)", "over 100 KiB"),
    ],
)
def test_a_profile_that_gives_no_answer_is_given_up(env, tmp_path, script, cause):
    (tmp_path / ".profile").write_text(script)

    with pytest.raises(profile.ProfileError, match=cause):
        profile.variables(env, seconds=0.1 if "sleep" in script else 30)


@pytest.mark.parametrize(
    ("of_profile", "merged"),
    [
        ("/usr/local/bin:/usr/bin", "/venv/bin:/usr/bin:/usr/local/bin"),
        ("/conda/bin:/usr/bin:/go/bin", "/conda/bin:/venv/bin:/usr/bin:/go/bin"),
        (":/venv/bin:/venv/bin:/usr/bin", "/venv/bin:/usr/bin"),
    ],
)
def test_the_profile_neither_drops_nor_demotes_the_images_path(of_profile, merged):
    assert profile.merge_paths("/venv/bin:/usr/bin", of_profile) == merged
