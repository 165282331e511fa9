/* Takes from this process everything but its memory, its stdout and its stderr. */
#define _GNU_SOURCE
#include "confine.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
#define ARCHITECTURE 0xC000003E
#elif defined(__aarch64__)
#define ARCHITECTURE 0xC00000B7
#else
#error "there is no filter of system calls for this processor"
#endif

/* As in linux/filter.h and linux/seccomp.h, which the C library's headers lack. */
struct instruction {
    uint16_t code;
    uint8_t if_true, if_false;
    uint32_t operand;
};
struct filter {
    unsigned short length;
    const struct instruction *instructions;
};
enum { LOAD = 0x20, IS_EQUAL = 0x15, HAS_BITS = 0x45, RETURN = 0x06, SECCOMP_MODE_FILTER = 2 };
enum { CALL_NUMBER = 0, CALL_ARCHITECTURE = 4, FIRST_ARGUMENT = 16, FOURTH_ARGUMENT = 40 };
#define KILL 0x80000000
#define ALLOW 0x7FFF0000
#define REFUSE (0x00050000 | EPERM)

#define ON(call, action)                                                                                     \
    {IS_EQUAL, 0, 1, SYS_##call},                                                                            \
    {                                                                                                        \
        RETURN, 0, 0, action                                                                                 \
    }

static const struct instruction RULES[] = {
    {LOAD, 0, 0, CALL_ARCHITECTURE},
    {IS_EQUAL, 1, 0, ARCHITECTURE},
    {RETURN, 0, 0, KILL},
    {LOAD, 0, 0, CALL_NUMBER},

    ON(exit_group, ALLOW),
    ON(brk, ALLOW),
    ON(mremap, ALLOW),
    ON(munmap, ALLOW),
    ON(clock_gettime, ALLOW),

    /* The C library makes these by itself, in abort, free and qsort, and gets on without them. */
    ON(rt_sigaction, REFUSE),
    ON(rt_sigprocmask, REFUSE),
    ON(getpid, REFUSE),
    ON(gettid, REFUSE),
    ON(tgkill, REFUSE),
    ON(madvise, REFUSE),
    ON(sysinfo, REFUSE),

    {IS_EQUAL, 0, 4, SYS_mmap},
    {LOAD, 0, 0, FOURTH_ARGUMENT},
    {HAS_BITS, 0, 1, MAP_ANONYMOUS},
    {RETURN, 0, 0, ALLOW},
    {RETURN, 0, 0, KILL},

    {IS_EQUAL, 1, 0, SYS_write},
    {IS_EQUAL, 0, 4, SYS_writev},
    {LOAD, 0, 0, FIRST_ARGUMENT},
    {IS_EQUAL, 1, 0, STDOUT_FILENO},
    {IS_EQUAL, 0, 1, STDERR_FILENO},
    {RETURN, 0, 0, ALLOW},

    {RETURN, 0, 0, KILL},
};

static int lower(int resource, rlim_t most)
{
    struct rlimit now;
    if (getrlimit(resource, &now))
        return -1;
    most = now.rlim_max < most ? now.rlim_max : most;
    return setrlimit(resource, &(struct rlimit){most, most});
}

int confine(unsigned seconds, unsigned long memory, unsigned long output)
{
    const struct filter filter = {sizeof RULES / sizeof *RULES, RULES};
    clearenv();
    close(STDIN_FILENO);
    /* Python handles the one and ignores the other. */
    signal(SIGINT, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    if (lower(RLIMIT_CPU, seconds) || lower(RLIMIT_AS, memory) || lower(RLIMIT_FSIZE, output) ||
        lower(RLIMIT_CORE, 0) || lower(RLIMIT_NOFILE, 0) || lower(RLIMIT_NPROC, 0))
        return -1;
    /* A system that pipes core dumps to a program ignores RLIMIT_CORE. */
    if (prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) || prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L))
        return -1;
    return prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter, 0L, 0L);
}
