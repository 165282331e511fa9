"""The instructions that compilers emit to stop a program on purpose."""

TRAPS = {
    0x0000: "c.unimp",
    0x9002: "c.ebreak",
    0x0010_0073: "ebreak",
    0xC000_1073: "unimp",
}
