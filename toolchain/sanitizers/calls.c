/* Triage puts a call to this before each doubtful call, to learn which function that call reaches. */
#include <stdint.h>
#include <stdio.h>

#define REMEMBERED 1024

void __pulp_sim_call(unsigned site, void *callee)
{
    /* A loop must not print the same pair again and again. */
    static struct {
        unsigned site;
        void *callee;
    } seen[REMEMBERED];
    unsigned slot = (site * 31 + (uintptr_t)callee / 2) % REMEMBERED;
    if (seen[slot].site == site && seen[slot].callee == callee)
        return;
    seen[slot].site = site;
    seen[slot].callee = callee;
    printf("\npulp-sim call %u at %p to %p\n", site, __builtin_return_address(0), callee);
}
