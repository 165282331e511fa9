#pragma once

#include "engines/api.h"

/* Fills `machine->decoded`. Every halfword is decoded, since data may lie between instructions. */
void decode_all(Machine *machine, const uint8_t *code);
