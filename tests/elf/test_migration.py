import pytest
from conftest import DATA

from pulp_sim import Build, Error, Target
from pulp_sim.elf.migration import FORMAT, old_services
from pulp_sim.model.target import FORMAT_SYMBOL
from pulp_sim.sim.app import build_app, load_app
from pulp_sim.sim.driver import Driver
from pulp_sim.sim.observers.observing import Observing


@pytest.mark.parametrize("version", range(1, FORMAT))
def test_an_old_elf_does_what_it_did(version):
    elf = DATA / "formats" / f"app-{version}.elf"
    result = Driver(Target(), Observing()).run_app(load_app(str(elf), None), 100_000, None)
    assert (result.findings, result.stdout) == ([], elf.with_suffix(".txt").read_bytes())


def test_a_new_elf_has_the_latest_format(write):
    image = build_app(Build(write("app.c", "int main(void) { return 0; }")), 8).program.image
    assert (image.addresses[FORMAT_SYMBOL], image.old_services) == (FORMAT, {})


def test_a_later_format_is_refused():
    with pytest.raises(Error, match="upgrade pulp-sim"):
        old_services({FORMAT_SYMBOL: FORMAT + 1}, "app.elf")
