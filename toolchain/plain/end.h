/* See begin.h. The user's source comes in between, by -include. */
#pragma clang attribute pop
