/* Asks for any services with any arguments, as a script says. */
#include "pmsis.h"

#define STEPS 24
#define RECENT 0xfeed0000u /* with a number, it stands for a recent result or for an address of ours */

typedef struct {
    unsigned service, arguments[7];
} Step;

PI_L1 unsigned near[256];
unsigned far[256], results[8], asked;
const Step *script;
const char *const formats[] = {"%d %s\n", "%*.*f%n", "%999999d%lld%c%", "%-+ #0.3g %p %hhx"};

static void follow(void *first);

static unsigned resolved(unsigned value)
{
    const void *const known[] = {near,       far,        near + 3,   (void *)follow,
                                 formats[0], formats[1], formats[2], formats[3]};
    if (value >> 16 != RECENT >> 16)
        return value;
    return (value & 8 ? results[value & 7] : (unsigned)known[value & 7]) + (value >> 4 & 0xff);
}

static void follow(void *first)
{
    for (unsigned n = ((unsigned)first + pi_core_id()) % STEPS; n < STEPS; n++) {
        unsigned values[7];
        for (int k = 0; k < 7; k++)
            values[k] = resolved(script[n].arguments[k]);
        register unsigned a0 __asm__("a0") = values[0], a1 __asm__("a1") = values[1];
        register unsigned a2 __asm__("a2") = values[2], a3 __asm__("a3") = values[3];
        register unsigned a4 __asm__("a4") = values[4], a5 __asm__("a5") = values[5];
        register unsigned a6 __asm__("a6") = values[6], a7 __asm__("a7") = script[n].service;
        __asm__ volatile("ecall"
                         : "+r"(a0)
                         : "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a5), "r"(a6), "r"(a7)
                         : "memory");
        results[asked++ % 8] = a0;
    }
}

void misbehave(const void *steps, int cores)
{
    script = steps;
    if (cores)
        pi_cl_team_fork(cores, follow, 0);
    else
        follow(0);
}

#ifdef SCRIPTS
static const Step scripts[][STEPS] = {SCRIPTS};

int main(void)
{
    script = scripts[0];
    follow(0);
}
#endif
