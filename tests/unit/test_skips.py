import os
import subprocess
import sys

import pytest

from tests.pages import ROOT

SAMPLES = {
    "test_call.py": "def test_it():\n    pytest.skip('no browser')",
    "test_mark.py": "@pytest.mark.skipif(True, reason='no network')\ndef test_it():\n    pass",
    "test_module.py": "pytest.skip('no folder', allow_module_level=True)",
    "test_expected.py": "@pytest.mark.xfail(strict=True)\ndef test_it():\n    assert False",
}


@pytest.mark.parametrize(
    ("ci", "summary"), [("", "3 skipped, 1 xfailed"), ("true", "1 failed, 1 xfailed, 2 errors")]
)
def test_in_ci_every_kind_of_skip_fails(tmp_path, ci, summary):
    for name, text in SAMPLES.items():
        (tmp_path / name).write_text(f"import pytest\n{text}\n")
    options = ["--disable-plugin-autoload", "-p", "tests.skips", "--continue-on-collection-errors"]

    result = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        cwd=tmp_path,
        env={**os.environ, "CI": ci, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )

    assert (summary in result.stdout, result.returncode) == (True, bool(ci)), result.stdout
    for reason in ("no browser", "no network", "no folder"):
        assert (f"   1 did not run: {reason}\n" in result.stdout) == (not ci)
