import pytest

from execbay_executor.system import processors


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "175000 100000\n"}, 2),
        ({"cpu.max": "5000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({}, None),
    ],
)
def test_the_limit_is_read_from_either_kind_of_cgroup(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    assert processors.limit(tmp_path) == cores


def test_without_a_quota_the_declared_limit_counts(tmp_path, monkeypatch):
    monkeypatch.setenv("EXECBAY_CPU_LIMIT", "3")
    assert processors.limit(tmp_path) == 3
    (tmp_path / "cpu.max").write_text("100000 100000\n")
    assert processors.limit(tmp_path) == 1
