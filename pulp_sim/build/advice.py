"""What to do about the errors of a compiler or an assembler that say little by themselves."""

import re

from pulp_sim.support.errors import BuildError

_ADVICE = {
    r"unrecognized (instruction mnemonic[^\n]*\n[^\n]*|opcode `)\b(p|pv|lp)\.": (
        "PULP's instructions need --isa xpulpv2 or --isa xgap9"
    ),
    r"invalid number of bytes\n[^\n]*\.pulp_sim\.checks": (
        "the label of a hardware loop must follow it by at most 62 bytes for lp.setupi, and 8,190 otherwise"
    ),
}


def with_advice(error: BuildError) -> BuildError:
    advice = [text for pattern, text in _ADVICE.items() if re.search(pattern, error.output)]
    return type(error)("\n".join([str(error), *advice]), error.output)
