"""The optimised builds of a triage have the code that the user's flags give."""
# ruff: noqa: E501 (a line of C is easier to read whole)

from pulp_sim import Build, Target
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.triage.trials import App, Recipe

CHECKED = Observing(checks=True)


def app_of(*sources):
    return App(Build(sources), Target(), None, None)


def test_files_are_optimised_together(write, cc):
    app = app_of(
        write("main.c", "int is_odd(int); int main(void) { return is_odd(4); }"),
        write("other.c", "int same(int); int is_odd(int n) { return same(n) & 1; }"),
        write("same.S", ".globl same\nsame: tail identity\n"),
        write("identity.c", "int identity(int n) { return n; }"),
    )
    together, apart = (app.trial(Recipe(cc, ("-O2", *more))) for more in (["-flto"], []))
    assert together.ok
    assert "is_odd" not in together.program.image.addresses
    assert "is_odd" in apart.program.image.addresses
    assert "is_odd" in app.trial(Recipe(cc, ("-O2", "-flto")), CHECKED).program.image.addresses


def test_statics_are_reached_from_one_address(write, cc):
    text = "static volatile int a[8], b[8], c[8]; int main(void) { a[1] = 1, b[1] = 2, c[1] = 3; return a[1] + b[1] - c[1]; }"
    app, recipe = app_of(write("main.c", text)), Recipe(cc, ("-O2",))
    given, checked = app.trial(recipe), app.trial(recipe, CHECKED)
    assert given.ok and checked.ok
    assert [each.objects[0].functions["main"].count("%hi(") for each in (given, checked)] == [1, 3]
