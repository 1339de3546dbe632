"""Against a real Bash, since only it can say what it would parse."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from execbay_api.core.errors import ApiError
from execbay_api.features.vault.references import Reference, replace

R = "${vault://a/b}"
VALUE = "two  words * 'single' \"double\" $(echo ran) `echo ran` $HOME \\n\nnext; echo ran"


def bash(command):
    script, variables = replace(command)
    env = dict.fromkeys(variables.values(), VALUE)
    return subprocess.check_output(["/bin/bash", "-c", script], env=env, text=True)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (f"printf '[%s]' {R}", f"[{VALUE}]"),
        (f"printf '[%s]' \"{R}\"", f"[{VALUE}]"),
        (f"printf '[%s]' \"it's {R}'s\"x{R}", f"[it's {VALUE}'sx{VALUE}]"),
        (f"printf '[%s]' \"$(printf '%s' {R})\"", f"[{VALUE}]"),
        (f'printf %s "`printf %s {R}`"', VALUE),
        (f"printf %s \\'{R}", f"'{VALUE}"),
        (f'# it\'s a comment\nX={R}; printf %s "$X"', VALUE),
        (f"cat <<END\nit's {R}\nEND\nprintf %s {R}", f"it's {VALUE}\n{VALUE}"),
        (f"cat <<'END'\nit's\nEND\nprintf %s {R}", f"it's\n{VALUE}"),
        (f"cat <<<{R}", f"{VALUE}\n"),
        (f"echo $((1 << 2)); printf %s {R}", f"4\n{VALUE}"),
        (f"printf %s \\{R}", R),
    ],
)
def test_a_value_is_one_word_and_is_never_parsed(command, expected):
    assert bash(command) == expected


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"echo '{R}'", "single quotes"),
        (f"echo $'\\'{R}'", "single quotes"),
        (f"echo \"$(echo '{R}')\"", "single quotes"),
        ("echo '${vault-agent://a/b}", "single quotes"),
        (f"cat <<'END'\n{R}\nEND", "quoted delimiter"),
        (f"echo $(({R} + 1))", "arithmetic"),
        (f'(( (1) + "{R}" ))', "arithmetic"),
        ("echo {{vault://a/b}}", "not replaced"),
        ("echo ${vault://a}", "is written"),
        ("echo ${vault://a/b", "is written"),
    ],
)
def test_refusals(command, cause):
    with pytest.raises(ApiError, match=cause):
        replace(command)


def test_each_reference_gets_one_variable():
    _, variables = replace(f"{R} {R} ${{vault-agent://a/b}}")

    assert list(variables) == [Reference("vault://a/b", False), Reference("vault://a/b", True)]


@given(st.lists(st.sampled_from([R, *"'\"`\\()#$\n <", "$(", "((", "<<E", "E", "${vault://"])).map("".join))
def test_any_command_is_rewritten_or_refused(command):
    try:
        script, variables = replace(command)
    except ApiError:
        return
    assert (script != command) == bool(variables)
