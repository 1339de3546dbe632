import subprocess

import pytest

from tests.pages import ROOT


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--platform", "linux/amd64,linux/riscv64"], "linux/riscv64"),
        (["--platform", "arm64"], "linux/arm64"),
        (["--push", "https://127.0.0.1:9"], "a host and a lower-case path"),
        (["--push", "127.0.0.1:9/Team"], "lower-case"),
        (["--tag", "a:b"], "a tag has only"),
        (["--chart"], "needs --push"),
        (["--push", "127.0.0.1:9", "--chart", "--tag", "latest"], "a tag that is a version"),
    ],
)
def test_a_mistake_is_named_before_anything_is_built(words, named):
    result = subprocess.run([ROOT / "hack/images", *words], capture_output=True, text=True, timeout=30)

    assert (result.returncode != 0, result.stdout) == (True, "")
    assert named in result.stderr
