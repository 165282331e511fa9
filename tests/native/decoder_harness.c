/* Lets test_decoder.py run the decoder on bare machine code. */
#include <stdlib.h>

#include "engines/decode.c"

#define FIELDS 8

/* Returns the name of a class of instructions, so that the test does not depend on its number. */
const char *class_name(int operation)
{
#define NAME(name) [OP_##name] = #name
    static const char *const names[] = {
        NAME(ILLEGAL),   NAME(ALU),           NAME(ADD),        NAME(SUBTRACT),      NAME(MUL),
        NAME(MULH),      NAME(DIV),           NAME(DIVU),       NAME(LOAD),          NAME(STORE),
        NAME(BRANCH),    NAME(JUMP),          NAME(FLOAT),      NAME(JUMP_REGISTER), NAME(FLOAT_DIV),
        NAME(FLOAT_CSR), NAME(FLOAT_COMPARE), NAME(FLOAT_MOVE), NAME(ECALL)};
    return names[operation];
}

/* Decodes `size` bytes of code, and writes a row of `rows` for each halfword. */
void decode(const uint8_t *code, uint32_t size, int32_t (*rows)[FIELDS])
{
    Machine machine = {.code_size = size, .decoded = calloc(size / 2, sizeof(Instruction))};
    decode_all(&machine, code);
    for (uint32_t n = 0; n < size / 2; n++) {
        Instruction it = machine.decoded[n];
        int32_t row[FIELDS] = {it.operation, it.size, it.rd, it.rs1, it.rs2, it.rs3, it.width, it.offset};
        memcpy(rows[n], row, sizeof row);
    }
    free(machine.decoded);
}
