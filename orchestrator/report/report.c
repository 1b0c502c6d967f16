#include "report/report.h"

#include "report/csv.h"
#include "report/hostlist.h"
#include "report/html.h"
#include "report/json.h"
#include "report/junit.h"
#include "report/prometheus.h"
#include "report/text.h"

static const struct format_ops {
    int (*write_campaign)(const struct report *report, const struct campaign_rows *rows,
                          struct error *err);
    bool for_people; /* it gets short names */
} formats[] = {
    [FORMAT_TEXT] = {text_write_campaign, .for_people = true},
    [FORMAT_JSON] = {json_write_campaign},
    [FORMAT_CSV] = {csv_write_campaign},
    [FORMAT_HTML] = {html_write_campaign, .for_people = true},
    [FORMAT_JUNIT] = {junit_write_campaign},
    [FORMAT_PROMETHEUS] = {prometheus_write_campaign},
    [FORMAT_HOSTLIST] = {hostlist_write_campaign},
};

int report_campaign(struct db *db, int campaign, const struct report_style *style, FILE *out,
                    struct error *err)
{
    const struct format_ops *format = &formats[style->format];
    struct short_names names = {0};
    struct campaign_rows rows;
    FILE *stream;
    int status;

    if (query_begin_printing(db, out, &stream, err) < 0)
        return -1;
    status = query_campaign(db, campaign, &rows, err);
    if (status == 0 && format->for_people) {
        names = short_names_create(&rows);
        short_names_apply(&names, &campaign_rows_schema, &rows);
    }
    if (status == 0)
        status = format->write_campaign(&(struct report){db, style, stream, &names}, &rows, err);
    short_names_free(&names);
    schema_free(&campaign_rows_schema, &rows);
    return query_end_printing(db, status, stream, out, err) < 0 ? -1 : report_flush(out, err);
}
