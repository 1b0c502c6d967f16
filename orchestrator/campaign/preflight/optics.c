#include "campaign/preflight/optics.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* What mlxlink prints for no light. On a link that works, that is a lane which is not in use. */
#define DARK_DBM (-40.0)

/* Firmware says "Bad signal integrity" of sound links too. OCI's checks ignore it under this rate.
 */
#define SOUND_RAW_BER 1e-7

/* The limits before and after error correction are those of OCI's health checks. */
static const struct {
    const char *name, *words;
    double limit;
} rates[] = {
    {"raw_ber", "raw bit error rate", 1e-5},
    {"effective_ber", "bit error rate after FEC", 1e-12},
    {"symbol_ber", "symbol error rate", 1e-12},
};

static const struct gauge {
    const char *name, *words, *unit;
    bool of_light;
} gauges[] = {
    {"temperature_c", "module temperature", "C", false},
    {"voltage_mv", "module voltage", "mV", false},
    {"rx_power_dbm", "received power", "dBm", true},
    {"tx_power_dbm", "transmitted power", "dBm", true},
};

static const char *value_of(const struct fleet_node *node, const struct fleet_port *port,
                            const char *name)
{
    return fleet_tool_value(node, port, TOOL_MLXLINK, name);
}

/* The module's own thresholds, from "-1.2,0.4 [-8..4]". One that has none gives [0..0]. */
static bool parse_range(const char *reading, double *low, double *high)
{
    const char *open = strchr(reading, '['), *dots = open ? strstr(open, "..") : NULL;

    if (!dots)
        return false;
    *low = strtod(open + 1, NULL);
    *high = strtod(dots + 2, NULL);
    return *low < *high;
}

static void judge_gauge(const struct gauge *gauge, const char *reading, struct strings *troubles)
{
    double low, high;

    if (!reading || !parse_range(reading, &low, &high))
        return;
    for (char *end;; reading = end + (*end == ',')) {
        double value = strtod(reading, &end);

        if (end == reading)
            return;
        if ((value < low || value > high) && !(gauge->of_light && value <= DARK_DBM)) {
            strings_addf(troubles, "%s is %g %s, where the module allows %g to %g", gauge->words,
                         value, gauge->unit, low, high);
            return;
        }
    }
}

static bool is_false_alarm(const char *recommendation, const char *raw_ber)
{
    return strstr(recommendation, "Bad signal integrity") && raw_ber &&
           isdigit((unsigned char)*raw_ber) && strtod(raw_ber, NULL) < SOUND_RAW_BER;
}

struct strings *optics_troubles(struct arena *arena, const struct fleet_node *node,
                                const struct fleet_port *port)
{
    const char *opcode = value_of(node, port, "status_opcode");
    const char *recommendation = value_of(node, port, "recommendation");
    struct strings *troubles = arena_list(arena);

    if (!port_is_active(port->facts))
        return troubles;
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        const char *rate = value_of(node, port, rates[i].name);

        if (rate && strtod(rate, NULL) > rates[i].limit)
            strings_addf(troubles, "%s is %s, above %g", rates[i].words, rate, rates[i].limit);
    }
    for (size_t i = 0; i < COUNT_OF(gauges); i++)
        judge_gauge(&gauges[i], value_of(node, port, gauges[i].name), troubles);
    /* 1023 stands for "information not available". */
    if (opcode && recommendation && !text_equal(opcode, "0") && !text_equal(opcode, "1023") &&
        !is_false_alarm(recommendation, value_of(node, port, "raw_ber")))
        strings_addf(troubles, "the firmware says: %s", recommendation);
    return troubles;
}

const char *optics_summary(struct arena *arena, const struct fleet_node *node,
                           const struct fleet_port *port)
{
    static const char *const shown[][2] = {
        {"state", "state"},
        {"fec", "FEC"},
        {"raw_ber", "raw BER"},
        {"effective_ber", "effective BER"},
        {"rx_power_dbm", "Rx dBm"},
        {"tx_power_dbm", "Tx dBm"},
        {"temperature_c", "module C"},
        {"recommendation", "it says:"},
    };
    struct buffer line = {0};
    const char *summary;

    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        const char *value = value_of(node, port, shown[i][0]);

        if (value)
            buffer_printf(&line, "%s%s %s", line.length ? "; " : "", shown[i][1], value);
    }
    summary = line.length ? arena_text(arena, "mlxlink: %s", line.data) : NULL;
    buffer_free(&line);
    return summary;
}

static void judge_hca(struct preflight *p, size_t place, const struct fleet_port *port)
{
    const struct strings *troubles = optics_troubles(p->arena, &p->fleet->nodes[place], port);
    struct finding *finding;

    if (!troubles->count)
        return;
    finding = finding_make(p->arena, FINDING_ERRORS, SEVERITY_WARNING, place, port->label,
                           "has a poor link");
    finding->cause = CAUSE_CABLE;
    strings_add_all(&finding->evidence, troubles);
    finding_advise(finding, "clean or replace the cable and transceivers, and check their cooling");
    preflight_file(p, finding);
}

/* mlxlink is run once for a function, so the first port of one speaks for the others. */
void optics_judge(struct preflight *p, size_t node)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    const struct hca_facts *judged = NULL;

    for (const struct fleet_port *port = own->ports; port < END_OF(own->ports, own->port_count);
         port++) {
        if (!preflight_is_ready(p, node, port) || port->card == judged ||
            !value_of(own, port, "state"))
            continue;
        judged = port->card;
        judge_hca(p, node, port);
    }
}
