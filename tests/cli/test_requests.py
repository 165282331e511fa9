from dataclasses import fields, is_dataclass
from typing import get_type_hints

import pytest

from pulp_sim.cli.command import cli
from pulp_sim.cli.requests import Project, filled


def values_in(group):
    for each in fields(group):
        value = getattr(group, each.name)
        yield from values_in(value) if is_dataclass(value) else [value]


@pytest.mark.parametrize("verb", cli.commands)
def test_each_option_reaches_the_request_of_its_verb(verb):
    command = cli.commands[verb]
    values = {option.name: f"the value of {option.name}" for option in command.params}
    values.pop("no_config", None)  # it has done its work before there is a request
    request = filled(get_type_hints(*command.callback.args)["request"], values | {"project": Project()})
    reached = list(values_in(request))
    assert [value for value in values.values() if value not in reached] == []
