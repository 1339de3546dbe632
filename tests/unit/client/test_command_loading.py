import argparse
import gc

import pytest

from execbay.cli import main


def commands_of(parser):
    (commands,) = (each for each in parser._actions if isinstance(each, argparse._SubParsersAction))
    return set(commands.choices) - {"completion"}


@pytest.mark.parametrize("names", (main._AGENTS | main._OWNERS).values(), ids=" ".join)
def test_a_command_loads_the_module_that_has_it_and_no_other(names, request):
    request.addfinalizer(gc.unfreeze)

    assert [commands_of(main._parser_for(name)) for name in names] == [set(names)] * len(names)
    assert gc.isenabled()
