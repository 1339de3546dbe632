from execbay_operator.adapters.sandbox import explain_trial

FAILURE = "bwrap: loopback: Failed RTM_NEWADDR"


def test_only_a_node_that_can_be_set_right_is_blamed():
    on_linux, under_gvisor = explain_trial(FAILURE, is_gvisor=False), explain_trial(FAILURE, is_gvisor=True)

    assert [FAILURE in each for each in (on_linux, under_gvisor)] == [True, True]
    assert ["user namespaces" in each for each in (on_linux, under_gvisor)] == [True, False]
    assert ["gVisor" in each for each in (on_linux, under_gvisor)] == [False, True]
