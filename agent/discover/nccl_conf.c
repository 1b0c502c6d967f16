#include "agent/discover/nccl_conf.h"

#include <stdlib.h>
#include <string.h>

/* As in NCCL, the first line for a name counts, and a number may be in any of C's bases. */
static void read_setting(const char *text, const char *assignment, long most, int *out)
{
    const char *line = text;
    char *end;
    long value;

    while (line && !text_starts_with(line, assignment))
        line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL;
    if (!line)
        return;
    line += strlen(assignment);
    value = strtol(line, &end, 0);
    if (end > line && !memchr(line, '\n', (size_t)(end - line)) && value >= 0 && value <= most)
        *out = (int)value;
}

void nccl_conf_parse(const char *text, struct nccl_facts *out)
{
    read_setting(text, "NCCL_IB_TC=", 255, &out->tos);
    read_setting(text, "NCCL_IB_SL=", 15, &out->sl);
    read_setting(text, "NCCL_IB_GID_INDEX=", 255, &out->gid_index);
}
