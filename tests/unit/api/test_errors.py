from typing import get_args

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_crds.executor_state import Obstacle
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_kube.owner import OwnerCode


def test_a_refusal_keeps_its_code_and_none_can_pose_as_a_failed_sign_in_or_a_fault_of_the_api():
    errors = {each: ApiError.from_refusal(RefusalError(each, "x" * 5000)) for each in Refusal}
    # Only jobs meet these two, and have words of their own for them.
    dialling = [errors.pop(each) for each in (Refusal.DESTINATION_CLOSED, Refusal.DESTINATION_UNREACHABLE)]

    assert [each.code for each in errors.values()] == list(errors)
    assert {each.status for each in errors.values()} & {401, 500, 502, 503} == set()
    assert max(len(each.message) for each in errors.values()) == 1000
    assert [each.status for each in dialling] == [502, 502]


def test_the_codes_of_the_packages_below_are_the_apis():
    assert {*get_args(OwnerCode), *get_args(Obstacle.__annotations__["code"])} <= set(Code)
