import os
import shutil

import pytest

from execbay_executor.image.home import copy_once
from tests.linux import needs_linux

pytestmark = needs_linux


@pytest.fixture
def image(tmp_path):
    (tmp_path / "image/.tool").mkdir(parents=True)
    for name in (".bashrc", ".tool/a", ".tool/b"):
        (tmp_path / "image" / name).write_text("image")
    return tmp_path / "image"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def copy(image, home, tmp_path):
    return lambda: copy_once(image, home, tmp_path / "state")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_modes_and_both_kinds_of_link_are_kept(image, home, copy):
    (image / ".tool/a").chmod(0o751)
    (image / ".tool/soft").symlink_to("nowhere")
    os.link(image / ".tool/a", image / ".tool/hard")
    os.mkfifo(image / "fifo")

    copy()

    assert (home / ".tool/a").stat().st_mode & 0o777 == 0o751
    assert os.readlink(home / ".tool/soft") == "nowhere"
    assert (home / ".tool/hard").samefile(home / ".tool/a")


def test_what_the_user_has_stays(home, copy):
    (home / ".tool").mkdir()
    (home / ".tool/a").write_text("mine")
    (home / ".bashrc").symlink_to("nowhere")

    copy()

    assert contents(home) == {".tool/a": "mine", ".tool/b": "image"}


def test_nothing_is_written_through_the_users_link(home, copy, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (home / ".tool").symlink_to(tmp_path / "elsewhere")

    copy()

    assert contents(tmp_path / "elsewhere") == {}


def test_a_later_image_brings_what_is_new_and_nothing_that_was_deleted(image, home, copy):
    copy()
    (home / ".bashrc").unlink()
    (home / ".tool/a").unlink()
    (image / "new").write_text("image")

    copy()

    assert contents(home) == {".tool/b": "image", "new": "image"}


def test_an_interrupted_copy_leaves_no_half_and_is_finished_later(image, home, copy, monkeypatch):
    def cut_short(source, target):
        target.write_text("ima")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", cut_short)
        with pytest.raises(KeyboardInterrupt):
            copy()
    assert contents(home) == {}

    copy()
    assert contents(home) == contents(image)


def test_what_would_fill_the_volume_is_left_out(image, home, copy):
    (image / ".big").touch()
    os.truncate(image / ".big", shutil.disk_usage(home).free)

    with pytest.raises(OSError, match=r"\.big would take over half"):
        copy()

    assert sorted(os.listdir(home)) == [".bashrc", ".tool"]
