#include "report/format.h"

#include <errno.h>

const char *const format_names[] = {"text",  "json",       "csv",      "html",
                                    "junit", "prometheus", "hostlist", NULL};

static const struct format_ops *const formats[] = {
    [FORMAT_TEXT] = &text_format,         [FORMAT_JSON] = &json_format,
    [FORMAT_CSV] = &csv_format,           [FORMAT_HTML] = &html_format,
    [FORMAT_JUNIT] = &junit_format,       [FORMAT_PROMETHEUS] = &prometheus_format,
    [FORMAT_HOSTLIST] = &hostlist_format,
};

int report_flush(FILE *out, struct error *err)
{
    if (fflush(out) != 0 || ferror(out))
        return error_errno(err, errno, "cannot write the report");
    return 0;
}

int report_campaign(struct db *db, int campaign, const struct report_style *style, FILE *out,
                    struct error *err)
{
    const struct format_ops *format = formats[style->format];
    struct short_names names = {0};
    struct campaign_rows rows;
    int status;

    if (query_begin(db, err) < 0)
        return -1;
    status = query_campaign(db, campaign, &rows, err);
    if (status == 0 && format->for_people) {
        names = short_names_create(&rows);
        short_names_apply(&names, &campaign_rows_schema, &rows);
    }
    if (status == 0)
        status = format->write_campaign(&(struct report){db, style, out, &names}, &rows, err);
    short_names_free(&names);
    schema_free(&campaign_rows_schema, &rows);
    return query_end(db, status, err) < 0 ? -1 : report_flush(out, err);
}
