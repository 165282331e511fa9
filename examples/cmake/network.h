/* A linear layer and a ReLU, tiled by rows. The inputs are in the external RAM. */
#pragma once

#include "bsp/ram.h"

#ifndef ROWS
#define ROWS 40
#endif
#ifndef WIDTH
#define WIDTH 32
#endif
#ifndef TILE_ROWS
#define TILE_ROWS 16
#endif

extern struct pi_device ram;
extern uint32_t network_input;
extern float network_weights[WIDTH * WIDTH], network_output[ROWS * WIDTH];

void network_run(void *unused);

/* Every core calls these. */
void linear(const float *x, const float *w, float *y, int rows);
void relu(const float *x, float *y, int count);
