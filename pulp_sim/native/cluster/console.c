/* Keeps what the guest prints, for Python to show and to search. */
#include "cluster/cluster.h"

/* Ends the run if a text of this size is past the limit. */
bool console_has_room(Cluster *cluster, int core, uint64_t size)
{
    if (size > OUTPUT_LIMIT)
        end_run(cluster->machine, (Ending){.why = END_ENDLESS_OUTPUT, .core = core});
    return size <= OUTPUT_LIMIT;
}

void console_write(Cluster *cluster, int core, const char *text, uint32_t size)
{
    Console *console = &cluster->console;
    uint32_t start = console->output.count;
    if (!size || !console_has_room(cluster, core, (uint64_t)start + size))
        return;
    memcpy(SPLICE(&console->output, start, start, size), text, size);
    while (size && text[size - 1] != '\n')
        size--;
    if (size && console->keeps_line_ends)
        *APPEND(&console->line_ends) = (LineEnd){start + size, place_of(cluster->machine, core)};
}
