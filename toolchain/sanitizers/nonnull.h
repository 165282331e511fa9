/* C forbids NULL for these arguments even if the size is 0, and GCC optimises on that. musl's headers do not
 * say so, and without these declarations clang's UBSan would not check it. */
#pragma once
#pragma GCC system_header

#define PULP_SIM_NONNULL __attribute__((nonnull))

PULP_SIM_NONNULL void *memcpy(void *, const void *, __SIZE_TYPE__);
PULP_SIM_NONNULL void *memmove(void *, const void *, __SIZE_TYPE__);
PULP_SIM_NONNULL void *memset(void *, int, __SIZE_TYPE__);
PULP_SIM_NONNULL void *memchr(const void *, int, __SIZE_TYPE__);
PULP_SIM_NONNULL int memcmp(const void *, const void *, __SIZE_TYPE__);
PULP_SIM_NONNULL char *strncpy(char *, const char *, __SIZE_TYPE__);
PULP_SIM_NONNULL char *strncat(char *, const char *, __SIZE_TYPE__);
PULP_SIM_NONNULL int strncmp(const char *, const char *, __SIZE_TYPE__);

#define __builtin_memcpy memcpy
#define __builtin_memmove memmove
#define __builtin_memset memset
#define __builtin_memchr memchr
#define __builtin_memcmp memcmp
#define __builtin_strncpy strncpy
#define __builtin_strncat strncat
#define __builtin_strncmp strncmp
