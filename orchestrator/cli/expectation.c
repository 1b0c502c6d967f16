/* The value of --expect. */
#include <stdlib.h>
#include <string.h>

#include "cli/options.h"
#include "protocol/rdma.h"

enum {
    RATE_GBPS_MAX = 100000
};

static int set_number(const char *key, const char *value, struct expectation *out,
                      struct error *err)
{
    char *end;
    double number = strtod(value, &end);

    if (text_equal(key, "rate")) {
        out->rate_gbps = number;
        if (*end || !(number >= 0 && number <= RATE_GBPS_MAX))
            return error_set(err, "rate is a port's Gb/s, such as 400, and not '%.80s'", value);
        return 0;
    }
    if (*end || !(number >= 0 && number <= RDMA_RAILS_MAX) || number != (int)number)
        return error_set(err, "rails is a whole number up to %d, and not '%.80s'", RDMA_RAILS_MAX,
                         value);
    out->rails = (int)number;
    return 0;
}

static int set_item(char *item, struct expectation *out, struct error *err)
{
    const char *key = text_trim(strsep(&item, "=")), *value = item ? text_trim(item) : "";
    bool is_number = text_equal(key, "rails") || text_equal(key, "rate");
    char **version = text_equal(key, "firmware") ? &out->firmware : &out->ofed;

    if (!is_number && !text_equal(key, "firmware") && !text_equal(key, "ofed"))
        return error_set(err, "'%.80s' is not one of rails, rate, firmware, ofed", key);
    if (!*value)
        return error_set(err, "%s has no value; write a list as rails=8,rate=400", key);
    if (is_number)
        return set_number(key, value, out, err);
    free(*version);
    *version = xstrdup(value);
    return 0;
}

int expectation_parse(const char *text, struct expectation *out, struct error *err)
{
    char *copy = xstrdup(text), *rest = copy, *item;
    int status = 0;

    while (status == 0 && (item = strsep(&rest, ",")))
        if (*text_trim(item))
            status = set_item(item, out, err);
    free(copy);
    return status;
}

void expectation_clear(struct expectation *expect)
{
    free(expect->firmware);
    free(expect->ofed);
    *expect = (struct expectation){0};
}
