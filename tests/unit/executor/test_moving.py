import errno
import os

import pytest

from execbay_executor.files import changes, paths
from execbay_executor.protocol.calls.files import Move
from tests.linux import needs_linux

pytestmark = needs_linux


@pytest.mark.parametrize("old", ["target", "target/inside"])
def test_a_move_that_fails_leaves_what_it_would_have_replaced(tmp_path, monkeypatch, old):
    def rename(source, *rest, real=os.rename, **folders):
        if source == "source":
            raise OSError(errno.EXDEV, "as across a mount")
        real(source, *rest, **folders)

    (tmp_path / "source").mkdir()
    (tmp_path / old).parent.mkdir(exist_ok=True)
    (tmp_path / old).write_text("old")
    monkeypatch.setattr(paths, "WORKSPACE", str(tmp_path))
    monkeypatch.setattr(os, "rename", rename)
    request = Move(path=b"source".hex(), to=b"target".hex(), overwrite=True, recursive_overwrite=True)

    with pytest.raises(OSError, match="across a mount"):
        changes.move(request)

    assert (sorted(os.listdir(tmp_path)), (tmp_path / old).read_text()) == (["source", "target"], "old")
