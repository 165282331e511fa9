"""Link-time optimisation. The units that ask for it become one file of assembly, which is linked as usual."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pulp_sim.build import assembly, flags, tools
from pulp_sim.build.objects import Object, Unit
from pulp_sim.build.symbols import definitions, undefined
from pulp_sim.support import cache


def optimised_together(units: Sequence[Unit], objects: Sequence[Object], entry: str) -> list[Object]:
    """`objects` are those of the units. Of those with -flto, the first gets the code of all."""
    chosen = [number for number, unit in enumerate(units) if unit.optimises_at_link_time]
    if not chosen:
        return list(objects)
    others = [built for number, built in enumerate(objects) if number not in chosen]
    keep = sorted({entry}.union(*(undefined(built.code) for built in others)))
    inputs = [objects[number].code for number in chosen]
    # An experiment adds its flags to one unit, and the link needs them too.
    unit = max((units[number] for number in chosen), key=lambda each: len(each.flags))
    key = cache.key("link time", cache.code_version(), unit, keep, *inputs)
    whole, empty, *debug = cache.remember(key, lambda: _optimise(unit, inputs, keep))
    parts = dict.fromkeys(chosen, empty) | {chosen[0]: whole}
    return [
        replace(parts[number], inputs=built.inputs, diagnostics=built.diagnostics)
        if number in parts
        else built
        for number, built in enumerate(objects)
    ] + [replace(each, inputs=(unit.source,)) for each in debug]


def _optimise(unit: Unit, inputs: Sequence[bytes], keep: Sequence[str]) -> list[Object]:
    """The whole program, an object with no code, and any that hold only debug information."""
    with tools.workspace() as folder:
        names = [f"{number}.o" for number in range(len(inputs))]
        for name, content in zip(names, inputs, strict=True):
            (folder / name).write_bytes(content)
        tools.run([*_linker(unit), *(f"-u{name}" for name in keep), *names, "-o", "whole"], cwd=folder)
        text = "".join(path.read_text("latin-1") for path in folder.glob("whole*.s"))
        functions = {name: "\n".join(body) for name, body in assembly.functions(text).items()}
        debug = map(Path.read_bytes, sorted(folder.glob("*.debug.temp.o")))
        whole, empty = (unit.assemble(each, folder, tools.TIME_LIMIT, cached=False) for each in (text, ""))
        return [
            Object(
                cache.key(whole), whole, functions, "", (), definitions(whole, assembly.common_symbols(text))
            ),
            Object(cache.key(empty), empty, functions, "", ()),
            *(Object(cache.key(code), code, {}, "", ()) for code in debug),
        ]


def _linker(unit: Unit) -> list[str]:
    if driver_flags := unit.compiler.quirks.link_time_flags:
        return [*flags.command_line(unit.compiler, unit.flags, as_given=True), *driver_flags]
    level = flags.optimisation_level(unit.flags)
    level = {"": "1", "g": "1", "s": "2", "z": "2", "fast": "3"}.get(level, level)  # as clang's driver does
    return [str(tools.zig()), "ld.lld", "--lto-emit-asm", f"--lto-O{level}"]
