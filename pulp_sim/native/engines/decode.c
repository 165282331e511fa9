/* Decodes RV32IMFC as far as the observers need: the class of each instruction and its operands. Unicorn
 * itself refuses most reserved encodings within these opcodes. Whatever else it might run, such as the D
 * and A extensions, is decoded as OP_ILLEGAL. */
#include "engines/decode.h"

#include <string.h>

#define BITS(high, low) (word >> (low) & ((1u << ((high) - (low) + 1)) - 1))
#define F(number) (REG_F0 + (number))

static Instruction make(int operation, int rd, int rs1, int rs2)
{
    return (Instruction){.operation = operation, .rd = rd, .rs1 = rs1, .rs2 = rs2};
}

static Instruction load(int width, int rd, int base, int32_t offset)
{
    return (Instruction){.operation = OP_LOAD, .width = width, .rd = rd, .rs1 = base, .offset = offset};
}

static Instruction store(int width, int value, int base, int32_t offset)
{
    return (Instruction){.operation = OP_STORE, .width = width, .rs2 = value, .rs1 = base, .offset = offset};
}

static Instruction decode_float(uint32_t word, int rd, int rs1, int rs2)
{
    switch (BITS(31, 25)) {
    case 0x00: /* add */
    case 0x04: /* subtract */
    case 0x08: /* multiply */
    case 0x10: /* sign injection */
    case 0x14: /* min, max */
        return make(OP_FLOAT, F(rd), F(rs1), F(rs2));
    case 0x0c:
        return make(OP_FLOAT_DIV, F(rd), F(rs1), F(rs2));
    case 0x2c: /* square root */
        return make(OP_FLOAT_DIV, F(rd), F(rs1), 0);
    case 0x50:
        return make(OP_FLOAT_COMPARE, rd, F(rs1), F(rs2));
    case 0x60: /* to integer */
        return make(OP_FLOAT, rd, F(rs1), 0);
    case 0x68: /* from integer */
        return make(OP_FLOAT, F(rd), rs1, 0);
    case 0x70: /* bits or class to an integer register */
        return make(OP_FLOAT_MOVE, rd, F(rs1), 0);
    case 0x78:
        return make(OP_FLOAT_MOVE, F(rd), rs1, 0);
    }
    return make(OP_ILLEGAL, 0, 0, 0);
}

static Instruction decode_full(uint32_t word)
{
    static const uint8_t multiplies[] = {OP_MUL, OP_MULH, OP_MULH, OP_MULH, OP_DIV, OP_DIVU, OP_DIV, OP_DIVU};
    int rd = BITS(11, 7), rs1 = BITS(19, 15), rs2 = BITS(24, 20), funct3 = BITS(14, 12);
    int32_t load_offset = (int32_t)word >> 20, store_offset = (load_offset & ~31) | rd;
    Instruction illegal = make(OP_ILLEGAL, 0, 0, 0), fused = make(OP_FLOAT, F(rd), F(rs1), F(rs2));
    switch (BITS(6, 0)) {
    case 0x37: /* lui */
    case 0x17: /* auipc */
        return make(OP_ALU, rd, 0, 0);
    case 0x13:
        return make(funct3 ? OP_ALU : OP_ADD, rd, rs1, 0);
    case 0x33:
        if (BITS(31, 25) == 1)
            return make(multiplies[funct3], rd, rs1, rs2);
        return make(funct3 ? OP_ALU : BITS(30, 30) ? OP_SUBTRACT : OP_ADD, rd, rs1, rs2);
    case 0x0f: /* fence */
        return make(OP_ALU, 0, 0, 0);
    case 0x6f:
        return make(OP_JUMP, rd, 0, 0);
    case 0x67:
        return make(OP_JUMP_REGISTER, rd, rs1, 0);
    case 0x63:
        return make(OP_BRANCH, 0, rs1, rs2);
    case 0x03:
        return funct3 == 3 || funct3 > 5 ? illegal : load(1 << (funct3 & 3), rd, rs1, load_offset);
    case 0x23:
        return funct3 > 2 ? illegal : store(1 << funct3, rs2, rs1, store_offset);
    case 0x07:
        return funct3 != 2 ? illegal : load(4, F(rd), rs1, load_offset);
    case 0x27:
        return funct3 != 2 ? illegal : store(4, F(rs2), rs1, store_offset);
    case 0x43:
    case 0x47:
    case 0x4b:
    case 0x4f:
        fused.rs3 = F(BITS(31, 27));
        return BITS(26, 25) ? illegal : fused;
    case 0x53:
        return decode_float(word, rd, rs1, rs2);
    case 0x73: /* other CSRs would show the host's clock, or let the guest change the machine */
        if (funct3 && BITS(31, 20) - 1 < 3)
            return make(OP_FLOAT_CSR, rd, funct3 & 4 ? 0 : rs1, 0);
        return word == 0x73 ? make(OP_ECALL, 0, 0, 0) : illegal;
    }
    return illegal;
}

static Instruction decode_compressed(uint32_t word)
{
    int rd = BITS(11, 7), rs2 = BITS(6, 2), high = 8 + BITS(9, 7), low = 8 + BITS(4, 2);
    int offset = BITS(12, 10) << 3 | BITS(6, 6) << 2 | BITS(5, 5) << 6, floats = BITS(13, 13) * REG_F0;
    switch (BITS(1, 0) << 3 | BITS(15, 13)) { /* in octal: the quadrant, then funct3 */
    case 000:                                 /* addi4spn */
        return make(BITS(12, 5) ? OP_ADD : OP_ILLEGAL, low, REG_SP, 0);
    case 002:
    case 003:
        return load(4, floats + low, high, offset);
    case 006:
    case 007:
        return store(4, floats + low, high, offset);
    case 010: /* addi */
        return make(OP_ADD, rd, rd, 0);
    case 020: /* slli; Unicorn would run a shift by 32 or more, which only RV64 has */
        return make(BITS(12, 12) ? OP_ILLEGAL : OP_ALU, rd, rd, 0);
    case 011:
        return make(OP_JUMP, REG_RA, 0, 0);
    case 012: /* li */
        return make(OP_ALU, rd, 0, 0);
    case 013: /* lui, or addi16sp */
        return make(rd == REG_SP ? OP_ADD : OP_ALU, rd, rd == REG_SP ? REG_SP : 0, 0);
    case 014: /* srli, srai, andi, or an operation on two registers */
        /* Except in andi, bit 12 marks an instruction of RV64, which Unicorn would run. */
        if (BITS(12, 12) && BITS(11, 10) != 2)
            break;
        return make(BITS(11, 10) == 3 && !BITS(6, 5) ? OP_SUBTRACT : OP_ALU, high, high,
                    BITS(11, 10) == 3 ? low : 0);
    case 015:
        return make(OP_JUMP, 0, 0, 0);
    case 016:
    case 017:
        return make(OP_BRANCH, 0, high, 0);
    case 022:
    case 023:
        return load(4, floats + rd, REG_SP, BITS(12, 12) << 5 | BITS(6, 4) << 2 | BITS(3, 2) << 6);
    case 024: /* mv and add; jr and jalr; ebreak */
        if (rs2)
            return make(OP_ADD, rd, BITS(12, 12) ? rd : 0, rs2);
        return make(rd ? OP_JUMP_REGISTER : OP_ILLEGAL, BITS(12, 12) ? REG_RA : 0, rd, 0);
    case 026:
    case 027:
        return store(4, floats + rs2, REG_SP, BITS(12, 9) << 2 | BITS(8, 7) << 6);
    }
    return make(OP_ILLEGAL, 0, 0, 0);
}

void decode_all(Machine *machine, const uint8_t *code)
{
    uint32_t slots = machine->code_size / 2;
    for (uint32_t slot = 0; slot < slots; slot++) {
        uint32_t word = 0;
        memcpy(&word, code + 2 * slot, slot + 1 < slots ? 4 : 2);
        Instruction it = (word & 3) == 3 ? decode_full(word) : decode_compressed(word);
        it.size = (word & 3) == 3 ? 4 : 2;
        it.traits = machine->decoded[slot].traits | TRAIT_ANY | (it.width ? TRAIT_ACCESS : 0);
        if (it.operation == OP_JUMP || it.operation == OP_JUMP_REGISTER)
            it.traits |= TRAIT_JUMP;
        if (it.operation == OP_ILLEGAL)
            it.traits |= TRAIT_ILLEGAL;
        if (it.rd == REG_SP && slot + it.size / 2 < slots)
            machine->decoded[slot + it.size / 2].traits |= TRAIT_NEW_SP;
        machine->decoded[slot] = it;
    }
}
