"""The instruction set and the ABI of a build, and how each compiler is told of them."""

from collections.abc import Sequence
from typing import NamedTuple

from pulp_sim.build.compiler import Compiler
from pulp_sim.isa.sets import SETS, STANDARD, extensions_of, set_for, unsupported_code
from pulp_sim.support.errors import BuildError

_STANDARD_PART = {"xpulpv2": SETS[STANDARD].march, "xgap9": SETS["zfinx"].march}
_MACROS = {"xpulpv2": ("-D__pulp__", "-D__pulpv2__"), "xgap9": ("-D__pulp__", "-D__gap9__")}


class Architecture(NamedTuple):
    isa: str
    march: str  # as the user gave it
    abi: str

    @classmethod
    def of(cls, flags: Sequence[str]) -> "Architecture":
        march = _last(flags, "-march=") or SETS[STANDARD].march
        isa = set_for(march, f"-march={march}")
        has_floats = "f" in extensions_of(march, march)
        abi = _last(flags, "-mabi=") or ("ilp32f" if has_floats else "ilp32")
        if abi not in ("ilp32", "ilp32f"):
            raise unsupported_code(f"-mabi={abi}", "double-float or other foreign registers")
        return cls(isa, march, abi)

    @property
    def is_pulp(self) -> bool:
        return SETS[self.isa].is_pulp

    @property
    def for_runtime(self) -> tuple[str, str]:
        """The flags of our own code, which uses no instruction of PULP's."""
        return f"-march={_STANDARD_PART.get(self.isa, SETS[self.isa].march)}", f"-mabi={self.abi}"

    def has_soft_floats_on(self, compiler: Compiler) -> bool:
        is_too_old = compiler.major < compiler.quirks.zfinx_since
        return is_too_old and not SETS[self.isa].has_float_registers

    def flags_for(self, compiler: Compiler) -> list[str]:
        """Raises BuildError if the compiler cannot build for it."""
        if compiler.is_pulp:
            if self.isa not in (known := dict(compiler.pulp_targets)):
                raise BuildError(
                    f"{compiler} builds for {' and '.join(known)}, not for {self.isa}; see --isa"
                )
            return [*known[self.isa], "-DPULP_SIM_NATIVE_BUILTINS"]
        march = _STANDARD_PART.get(self.isa, self.march)
        if self.has_soft_floats_on(compiler):
            march = "rv32imc"
        if self.is_pulp:
            march = "_".join([march, *compiler.known(compiler.quirks.xpulp_extensions)])
        return [
            *compiler.quirks.target_flags,
            f"-march={march}",
            f"-mabi={self.abi}",
            *_MACROS.get(self.isa, ()),
        ]


def is_architectural(flag: str) -> bool:
    return flag.startswith(("-march=", "-mabi="))


def _last(flags: Sequence[str], prefix: str) -> str | None:
    return next((flag.removeprefix(prefix) for flag in reversed(flags) if flag.startswith(prefix)), None)
