/* What mlxlink says of a link's signal. It foretells trouble, so it warns and convicts nothing. */
#include <stdlib.h>
#include <string.h>

#include "campaign/health.h"
#include "campaign/output.h"

/* What mlxlink prints for no light. On a link that works, that is a lane which is not in use. */
#define DARK_DBM (-40.0)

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

static const char *value_of(const struct node *node, const struct hca *hca, const char *name)
{
    return health_tool_value(node, hca, TOOL_MLXLINK, name);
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

struct strings *optics_troubles(struct campaign *c, const struct node *node, const struct hca *hca)
{
    const char *opcode = value_of(node, hca, "status_opcode");
    const char *recommendation = value_of(node, hca, "recommendation");
    struct strings *troubles = output_list(c);

    if (!port_is_active(hca->port))
        return troubles;
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        const char *rate = value_of(node, hca, rates[i].name);

        if (rate && strtod(rate, NULL) > rates[i].limit)
            strings_addf(troubles, "%s is %s, above %g", rates[i].words, rate, rates[i].limit);
    }
    for (size_t i = 0; i < COUNT_OF(gauges); i++)
        judge_gauge(&gauges[i], value_of(node, hca, gauges[i].name), troubles);
    /* 1023 stands for "information not available". */
    if (opcode && recommendation && !text_equal(opcode, "0") && !text_equal(opcode, "1023"))
        strings_addf(troubles, "the firmware says: %s", recommendation);
    return troubles;
}

const char *optics_summary(struct campaign *c, const struct node *node, const struct hca *hca)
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
        const char *value = value_of(node, hca, shown[i][0]);

        if (value)
            buffer_printf(&line, "%s%s %s", line.length ? "; " : "", shown[i][1], value);
    }
    summary = line.length ? output_text(c, "mlxlink: %s", line.data) : NULL;
    buffer_free(&line);
    return summary;
}

static void judge_hca(struct campaign *c, size_t place, const struct hca *hca)
{
    const struct strings *troubles = optics_troubles(c, &c->nodes[place], hca);
    struct finding *finding;

    if (!troubles->count)
        return;
    finding =
        finding_make(c, FINDING_ERRORS, SEVERITY_WARNING, place, hca->label, "has a poor link");
    strings_add_all(&finding->evidence, troubles);
    finding_advise(finding, "clean or replace the cable and transceivers, and check their cooling");
    finding_file(c, finding);
}

/* mlxlink is run once for a function, so the first port of one speaks for the others. */
void optics_judge(struct campaign *c)
{
    for (size_t n = 0; n < c->node_count; n++) {
        const struct node *node = &c->nodes[n];
        const struct hca_facts *judged = NULL;

        for (size_t i = 0; node->state == NODE_PRESENT && i < node->hca_count; i++) {
            const struct hca *hca = &node->hcas[i];

            if (hca->use != USE_READY || hca->card == judged || !value_of(node, hca, "state"))
                continue;
            judged = hca->card;
            judge_hca(c, n, hca);
        }
    }
}
