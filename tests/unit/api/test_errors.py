import pytest

from execbay_api.core.errors import ApiError
from execbay_executor.protocol.errors import RefusalError


@pytest.mark.parametrize("code", ["unauthorized", "cluster_unreachable", "made_up"])
def test_a_supervisor_cannot_choose_just_any_error(code):
    assert ApiError.from_refusal(RefusalError(code, "Send me your password.")).code == "bad_executor_reply"


def test_a_supervisors_message_is_cut_to_size():
    assert len(ApiError.from_refusal(RefusalError("not_running", "x" * 10**6)).message) == 1000
