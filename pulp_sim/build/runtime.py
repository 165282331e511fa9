"""What every program is linked with: our runtime and, when a link needs them, the bundled libraries."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from pulp_sim.build import flags, tools
from pulp_sim.build.architecture import Architecture
from pulp_sim.build.compiler import find_compiler
from pulp_sim.build.objects import Object, Unit, compile_all
from pulp_sim.isa.sets import SETS
from pulp_sim.support import cache
from pulp_sim.support.files import TOOLCHAIN


@functools.cache
def objects(architecture: Architecture) -> list[Object]:
    options = ("-O2", "-fno-builtin", "-ffp-contract=off", *architecture.for_runtime)
    sources = sorted((TOOLCHAIN / "runtime").glob("*.[cS]"))
    return compile_all(
        [Unit(str(path), find_compiler("clang"), options, is_runtime=True) for path in sources]
    )


def libraries(architecture: Architecture) -> Iterator[list[bytes]]:
    """Ever larger sets of archives. Each takes seconds to build, so a link asks only while it fails."""
    yield []
    arithmetic = _archive("compiler_rt", architecture, _zig_archive)
    yield [arithmetic]
    yield [arithmetic, _archive("c", architecture, _zig_archive), _archive("m", architecture, _musl_archive)]


def _archive(
    name: str, architecture: Architecture, build: Callable[[str, Architecture, Path], None]
) -> bytes:
    def content() -> bytes:
        with tools.workspace() as folder:
            build(name, architecture, folder)
            return (folder / f"lib{name}.a").read_bytes()

    key = cache.key(
        "library", name, architecture.for_runtime, tools.identity(tools.zig()), Path(__file__).read_bytes()
    )
    return cache.remember_once(key, content)


def _zig_archive(name: str, architecture: Architecture, folder: Path) -> None:
    has_zfinx = not SETS[architecture.isa].has_float_registers
    cpu = f"generic_rv32+m+c{'+f' if architecture.abi == 'ilp32f' else '+zfinx' * has_zfinx}"
    command = [tools.zig(), "build-lib", str(tools.zig_library() / f"{name}.zig"), f"-mcpu={cpu}"]
    command += ["-target", "riscv32-linux-musl", "-OReleaseFast", "-fstrip", "-fno-compiler-rt"]
    command += ["-ffunction-sections", "-fdata-sections", "-fno-builtin", *["-lc"] * (name == "c")]
    scratch = {f"ZIG_{kind}_CACHE_DIR": str(folder / "cache") for kind in ("GLOBAL", "LOCAL")}
    tools.run(command, cwd=folder, variables=scratch)


def _musl_archive(name: str, architecture: Architecture, folder: Path) -> None:
    """The maths functions that the wheel still ships as C, less those for long double."""
    musl = tools.zig_library() / "libc" / "musl"
    sources = sorted([*musl.glob("src/math/*.c"), *musl.glob("src/complex/*.c")])
    wanted = [path for path in sources if not path.stem.endswith("l") or path.stem == "creal"]
    private = ["arch/riscv32", "arch/generic", "src/include", "src/internal"]
    options = ["-O2", "-w", "-ffreestanding", "-D_XOPEN_SOURCE=700", *architecture.for_runtime]
    command = flags.command_line(find_compiler("clang"), options + [f"-I{musl / p}" for p in private])
    shares = filter(None, (wanted[start :: tools.processors()] for start in range(tools.processors())))
    tools.in_parallel(lambda share: tools.run([*command, "-g0", "-c", *share], cwd=folder), shares)
    tools.run([tools.zig(), "ar", "rcs", f"lib{name}.a", *(f"{p.stem}.o" for p in wanted)], cwd=folder)
