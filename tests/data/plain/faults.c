/* Each CASE has one fault, on the line that says what is reported. `run` calls the one with a given number. */
#include "cases.h"

struct layer { float bias[8], scale[8]; int count; };
struct net { int depth; struct layer layers[2]; short table[3][4]; char name[6]; };
struct one { float only[1]; float next; };
typedef struct { union { uint8_t bytes[4]; uint32_t words[4]; }; unsigned a : 3, b : 5; int tail[2]; } mixed;

PI_L1 static struct layer norm;
PI_L1 static struct net net;
PI_L1 static float grid[4][4], history[64];
PI_L2 static float far[64];
static float *kept;

static void fill(float *to, int n) { while (n--) *to++ = 1; } // filled
static void copy_in(void *to, int bytes)
{
    pi_cl_dma_cmd_t command;
    pi_cl_dma_cmd((uint32_t)far, (uint32_t)to, bytes, PI_CL_DMA_DIR_EXT2LOC, &command); // copied_in
    pi_cl_dma_cmd_wait(&command);
}

CASE(first_field) { norm.bias[eight] = 0; } // write past the end of norm.bias
CASE(before_a_field) { sink = norm.scale[eight - 9]; } // read before the start of norm.scale
CASE(field_by_pointer) { fill(norm.bias, eight + 1); } // filled: write past the end of norm.bias
CASE(field_by_its_address) { fill((float *)&norm.bias, eight + 1); } // filled: write past the end of norm.bias
CASE(field_from_an_element) { fill(&norm.scale[4], 5); } // filled: write past the end of norm.scale
CASE(nested_field) { net.layers[1].bias[eight] = 0; } // write past the end of net.layers[].bias
CASE(array_of_structs) { net.layers[eight / 4].count = 0; } // write past the end of net.layers
CASE(field_of_a_pointer) { struct layer *l = &norm; sink = l->scale[eight]; } // read past the end of l->scale
CASE(field_of_a_local) { struct layer l = {0}; fill(l.bias, 9); } // filled: write past the end of l.bias
CASE(field_of_one) { struct one o; fill(o.only, 2); } // filled: write past the end of o.only
CASE(field_in_a_union) { mixed m = {0}; sink = m.bytes[eight]; } // read past the end of m.bytes
CASE(field_after_bits) { static mixed m[2]; m[0].tail[eight / 4] = 1; } // write past the end of m.tail
CASE(field_on_the_heap)
{
    struct layer *l = pi_l1_malloc(NULL, sizeof *l);
    *(l->bias + eight) = 0; // write past the end of l->bias
}
CASE(set_over_a_field) { memset(norm.bias, 0, 10 * sizeof(float)); } // write past the end of norm.bias
CASE(set_twice_a_field) { memset(norm.bias, 0, 2 * eight * sizeof(float)); } // write past the end of norm.bias
CASE(copy_from_a_field) { memcpy(history, norm.bias, 40); } // read past the end of norm.bias
CASE(text_over_a_field) { strcpy(net.name, "resnet"); } // write past the end of net.name
CASE(transfer_over_a_field) { copy_in(norm.bias, 40); } // copied_in: DMA write past the end of norm.bias

CASE(row_of_a_static) { grid[eight - 7][eight - 4] = 0; } // write past the end of a row of grid
CASE(first_row_of_a_static) { grid[0][eight] = 0; } // write past the end of a row of grid
CASE(row_of_a_local) { float t[2][3] = {0}; sink = t[0][eight - 5]; } // read past the end of a row of t
CASE(row_of_a_field) { net.table[1][eight - 9] = 0; } // write before the start of a row of net.table
CASE(plane_of_a_local) { char t[2][2][2]; t[0][eight / 4][0] = 0; } // write past the end of a row of t
CASE(row_of_a_pointer) { float(*m)[4] = grid; m[1][eight - 4] = 0; } // write past the end of a row of m
CASE(row_of_variable_length) { int n = eight; float v[2][n]; v[0][n] = 0; } // write past the end of a row of v
CASE(past_the_last_row) { float t[2][3]; t[eight / 4][0] = 0; } // write past the end of t

CASE(local) { float a[8], b[8]; fill(b, 8); a[eight] = b[0]; } // write past the end of a
CASE(local_by_pointer) { float a[8], b[8]; fill(a, 8); fill(b, 9); } // filled: write past the end of b
CASE(local_from_afar) { float a[2], b[64]; fill(a - 40, 1); sink = *b; } // filled: write before the start of a
CASE(local_scalar) { float x, y; fill(&y, 1); fill(&x, 2); } // filled: write past the end of x
CASE(local_bytes) { char a[3] = "ab", b = 0, *p = a; sink = p[eight - 5] + b; } // read past the end of a
CASE(local_of_variable_length) { float v[eight]; fill(v, 9); } // filled: write past the end of v
CASE(local_from_alloca) { fill(__builtin_alloca(eight), 3); } // filled: write past the end of a block from alloca
CASE(literal) { fill((float[]){1, 2}, 3); } // filled: write past the end of a compound literal
CASE(set_over_a_local) { float a[4]; memset(a, 0, 20); } // write past the end of a
CASE(move_over_a_local) { float a[4] = {0}; memmove(a + 1, a, sizeof a); } // write past the end of a
CASE(print_over_a_local) { char a[4]; sprintf(a, "%d", 1000 * eight); } // write past the end of a
CASE(transfer_over_a_local) { float a[4]; copy_in(a, 20); } // copied_in: DMA write past the end of a
CASE(local_in_a_copied_struct)
{
    float a[4];
    struct { float *at; int room[20]; } one = {a}, other;
    other = one;
    fill(other.at, 5); // filled: write past the end of a
}
static void store_own(void *sums) { ((float *)sums)[pi_core_id()] = 1; } // stored
CASE(local_of_the_master) { float s[7]; pi_cl_team_fork(8, store_own, s); } // stored: write past the end of s

static void keep_a_local(void) { float gone[4] = {0}; kept = gone; }
static void read_in_another_frame(void) { float other[16] = {0}; sink = *kept + *other; } // reused
static void keep_or_read(int reads) { float x = 1; if (reads) sink = *kept; kept = &x; } // again
CASE(returned) { keep_a_local(); *kept = 0; } // write of gone after its lifetime has ended
CASE(frame_reused) { keep_a_local(); read_in_another_frame(); } // reused: read of gone after its lifetime has ended
CASE(same_frame) { keep_or_read(0); keep_or_read(1); } // again: read of x after its lifetime has ended
CASE(block_ended) { float *p; { float t[2] = {0}; p = t; } sink = *p; } // read of t after its lifetime has ended
static void keep_a_field(void) { struct layer l = {0}; kept = l.scale; }
CASE(field_returned) { keep_a_field(); sink = kept[1]; } // read of l.scale after its lifetime has ended

CASE(unset_float) { float sum; sum += eight; sink = sum; } // read of uninitialised sum
CASE(unset_on_one_path) { int n; if (eight < 8) n = 1; sink = n; } // read of uninitialised n
CASE(unset_pointer) { float *p; if (eight < 8) p = far; kept = p; } // read of uninitialised p
CASE(unset_wide) { long long n; if (eight < 8) n = 1; sink = n > 0; } // read of uninitialised n
CASE(unset_in_a_later_pass) { for (int i = 0; i < 2; i++) { char c; if (!i) c = 1; sink = c; } } // read of uninitialised c
static void set_if(int *to, int wanted) { if (wanted) *to = 1; }
CASE(unset_by_a_callee) { int n; set_if(&n, 0); sink = n; } // read of uninitialised n
CASE(unset_past_a_label) { switch (eight) { int t; case 0: t = 1; case 8: sink = t; } } // read of uninitialised t
static void add_up(void *unused) { int own; if (pi_core_id() != 3) own = 0; history[pi_core_id()] = own; } // added
CASE(unset_on_a_worker) { pi_cl_team_fork(8, add_up, NULL); } // added: read of uninitialised own
CASE(unset_field) { struct { int a, b; } s; s.a = 1; if (s.b) sink = 1; } // read of uninitialised s.b
CASE(unset_element) { int t[2]; t[0] = 1; printf("%d", t[eight - 7]); } // read of uninitialised t

CASE(overlap_down) { memcpy(history, history + 4, eight * 4); } // memcpy between blocks that overlap
CASE(overlap_of_a_few_bytes) { char t[8] = ""; memcpy(t + 1, t, 2); } // memcpy between blocks that overlap

static void share_a_temporary(void *unused) { static int t; t = pi_core_id() + 1; history[t] = t; } // shared
CASE(race) { pi_cl_team_fork(2, share_a_temporary, NULL); } // shared: cores 0 and 1 race on share_a_temporary.t
CASE(unused_read) { float unused = far[8 * eight]; } // read past the end of far
static void copy_the_layer(void *unused) { struct layer l = norm; if (pi_core_id()) sink = l.count; else norm.count = 1; } // copied
CASE(race_in_a_copy) { pi_cl_team_fork(2, copy_the_layer, NULL); } // copied: cores 0 and 1 race on norm
