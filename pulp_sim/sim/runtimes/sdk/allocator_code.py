"""Finds the SDK's allocator in a binary, and has the cores stop where it is entered and left."""

from pulp_sim.sim.machine.machine import Machine

INITIALISE, ALLOCATE, FREE, RETURN = "pos_alloc_init", "pos_alloc", "pos_free", "return"
_ALIGNED = "pos_alloc_align"
_OTHERS = "pos_alloc_info", "pos_alloc_dump"


class AllocatorCode:
    def __init__(self, machine: Machine) -> None:
        lib, decoded = machine.lib, machine.decoded
        self.breakpoints: dict[int, str] = {}  # by address
        self.a_return = 0  # the address of one
        returns = (
            (decoded["operation"] == lib.OP_JUMP_REGISTER)
            & (decoded["rs1"] == lib.REG_RA)
            & (decoded["rd"] == 0)
        )
        for address, size, name in machine.program.image.functions:
            if name in (INITIALISE, ALLOCATE, _ALIGNED, FREE, *_OTHERS) and machine.holds_code(address):
                machine.mark(address, address + size, lib.TRAIT_ALLOCATOR)
                if name not in _OTHERS:
                    self.breakpoints[address] = ALLOCATE if name == _ALIGNED else name
                if name in (ALLOCATE, _ALIGNED):
                    for slot in returns[(address - machine.code_address) // 2 :][: size // 2].nonzero()[0]:
                        self.a_return = address + 2 * int(slot)
                        self.breakpoints[self.a_return] = RETURN
        for address in self.breakpoints:
            machine.mark(address, address + 1, lib.TRAIT_BREAKPOINT)
