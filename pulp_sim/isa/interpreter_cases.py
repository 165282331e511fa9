"""The cases of the interpreter's switch, as C. native/engines/native/interpreter.c includes them."""

from pulp_sim.isa.operands import Kind
from pulp_sim.isa.row import Row
from pulp_sim.isa.table import table_of

_NAMES = {
    **{f"rs{n}": f"x[it->rs{n}]" for n in (1, 2, 3)},
    **{f"fs{n}": f"as_float(x[it->rs{n}])" for n in (1, 2, 3)},
    "imm": "(uint32_t)it->imm",
    "imm2": "(uint32_t)it->imm2",
    "loop": "core->loops[it->loop]",
    "fpu": "fpu_for(machine, core, it)",
}
_ASSIGNMENTS = {
    "rd": "x[it->rd] = {};",
    "fd": "x[it->rd] = canonical({});",
    "loop": "core->loops[it->loop] = {};",
    "taken": "if ({}) BRANCH();",
    "target": "JUMP({});",
}


def interpreter_cases(isa: str) -> str:
    rows_by_body: dict[str, list[int]] = {}
    for number, row in enumerate(table_of(isa).rows):
        rows_by_body.setdefault(f"{_body(row)} NEXT({row.size});", []).append(number)
    return "".join(
        f"{''.join(f'case {number}: ' for number in numbers)}{body}\n"
        for body, numbers in rows_by_body.items()
    )


def _body(row: Row) -> str:
    if row.width:
        form = row.operation == "STORE", row.width, row.sign_extends, row.post_increment
        return f"ACCESS({', '.join(str(int(part)) for part in form)});"
    tags = [f"TAGS(FLOW_{row.flow})"] * (row.operation not in ("BRANCH", "ECALL"))
    if row.operation in ("ECALL", "SYSTEM"):
        return " ".join([*tags, f"{row.operation}();"])
    rounds = "rounding" in row.implied or any(operand.kind is Kind.ROUNDING for operand in row.operands)
    statements = [_ASSIGNMENTS[name].format(value) for name, value in row.assignments(_NAMES.get)]
    return " ".join(["REQUIRE_ROUNDING();"] * rounds + tags + statements)
