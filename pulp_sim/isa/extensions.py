"""Which instruction sets run here. Unicorn would run some others wrongly, without a trap."""

import re

from pulp_sim.support.errors import Error

# The A extension may be named, since toolchains do so by default; an atomic that runs is a finding.
_ACCEPTED = {"i", "m", "a", "f", "c", "zicsr", "zifencei", "zmmul", "zca", "zcf", "zaamo", "zalrsc"}
_NAMES = {"d": "double-float instructions", "g": "double-float instructions", "zfinx": "Zfinx"}


def unsupported_code(program: str, what: str) -> Error:
    return Error(f"{program} uses {what}, which cannot run here; build with -march=rv32imfc -mabi=ilp32f")


def refuse_other_extensions(architecture: str, program: str) -> set[str]:
    """The extensions in a string such as rv32imfc or rv32i2p1_m2p0_zicsr2p0."""
    if not architecture.lower().startswith("rv32"):
        raise unsupported_code(program, "an instruction set other than RV32")
    unversioned = re.sub(r"\d+p\d+", "", architecture.lower()[4:])
    extensions = set(re.findall(r"[xzs][a-z0-9]+|[a-z]", unversioned))
    if others := sorted(extensions - _ACCEPTED):
        names = (_NAMES.get(e, f"Xpulp ({e})" if e[0] == "x" else f"the extension {e}") for e in others)
        raise unsupported_code(program, " and ".join(dict.fromkeys(names)))
    return extensions
