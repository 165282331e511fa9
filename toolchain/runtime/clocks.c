#include "pmsis/chip.h"

#define AFTER_RESET 50000000

static uint32_t frequencies[] = {AFTER_RESET, AFTER_RESET, AFTER_RESET};

int32_t pi_freq_set(pi_freq_domain_e domain, uint32_t frequency)
{
    frequencies[domain] = frequency;
    return 0;
}

uint32_t pi_freq_get(pi_freq_domain_e domain)
{
    return frequencies[domain];
}
