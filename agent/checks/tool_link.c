/* The lines of `mlxlink -m -c`: a label, padding, a colon, and a value that may be in colour. */
#include <stdlib.h>
#include <string.h>

#include "agent/checks/tool_output.h"

static const struct {
    const char *label, *name;
} kept[] = {
    {"State", "state"},
    {"Speed", "speed"},
    {"FEC", "fec"},
    {"Status Opcode", "status_opcode"},
    {"Recommendation", "recommendation"},
    {"Time Since Last Clear [Min]", "counted_min"},
    {"Raw Physical BER", "raw_ber"},
    {"Effective Physical BER", "effective_ber"},
    {"Effective Physical Errors", "effective_errors"},
    {"Symbol BER", "symbol_ber"},
    {"Link Down Counter", "link_downs"},
    {"Cable Type", "cable_type"},
    {"Vendor Name", "cable_vendor"},
    {"Vendor Part Number", "cable_part_number"},
    {"Vendor Serial Number", "cable_serial"},
    {"Temperature [C]", "temperature_c"},
    {"Voltage [mV]", "voltage_mv"},
    {"Rx Power Current [dBm]", "rx_power_dbm"},
    {"Tx Power Current [dBm]", "tx_power_dbm"},
};

/* It colours its output also when that is a pipe. */
static char *without_colours(const char *output)
{
    struct buffer plain = {0};

    for (const char *at = output; *at;) {
        size_t length = strcspn(at, "\033");

        buffer_add(&plain, at, length);
        at += length;
        at += strspn(at, "\033");
        if (*at == '[') {
            at += 1 + strspn(at + 1, "0123456789;");
            at += *at == 'm';
        }
    }
    return buffer_take(&plain);
}

static void read_line(char *line, struct tool_result *result)
{
    char *value = line;
    const char *label = text_trim(strsep(&value, ":"));

    if (!value || !*(value = text_trim(value)) || text_starts_with(value, "N/A"))
        return;
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (text_equal(label, kept[i].label) && !tool_result_value(result, kept[i].name))
            tool_keep(result, kept[i].name, value, strlen(value));
}

void tool_read_link(const struct node_facts *facts, const char *output, struct tool_result *result)
{
    char *plain = without_colours(output);

    (void)facts;
    for (char *rest = plain, *line; (line = strsep(&rest, "\n"));)
        read_line(line, result);
    free(plain);
}
