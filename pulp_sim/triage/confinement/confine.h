#pragma once

/* From here on the process can only compute and print. Returns 0, or -1 with errno set. */
int confine(unsigned seconds, unsigned long memory, unsigned long output);
