"""Every flag of every command is an argument of the function of the same name."""

import inspect

import pytest

import binarsity_cli
from binarsity_cli.base.spelling import argument_name
from binarsity_cli.cli import main

# A function prints nothing, so it has nothing to hide. Its result is the JSON.
OF_THE_TERMINAL = {"--quiet", "--json", "--help-reading"}
COMMANDS = list(main.root_command().commands)


def flags_of(command):
    """With those of its subcommands."""
    flags = {max(option.opts, key=len) for option in command.params if option.param_type_name == "option"}
    return flags.union(*map(flags_of, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_has_a_documented_argument(name):
    function = getattr(binarsity_cli, name.replace("-", "_"))
    arguments = inspect.signature(function).parameters
    wanted = {
        argument_name(flag) for flag in flags_of(main.root_command(name).commands[name]) - OF_THE_TERMINAL
    }
    assert wanted - set(arguments) == set()
    written = inspect.signature(function.__wrapped__).parameters
    assert [argument for argument in written if f"{argument}:" not in function.__doc__] == []
