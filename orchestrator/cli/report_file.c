#include "cli/report_file.h"

#include <stdlib.h>

#include "inventory/textfile.h"
#include "report/json_writer.h"

enum {
    REPORT_BYTES_MAX = 256 << 20
};

int report_file_read(const char *path, struct fleet_summary *out, struct error *err)
{
    const char *name = textfile_name(path);
    json_error_t why;
    json_t *report;
    char *text;
    int status;

    if (textfile_read_up_to(path, REPORT_BYTES_MAX, &text, err) < 0)
        return -1;
    report = json_loads(text, 0, &why);
    free(text);
    if (!report)
        return error_set(err, "%s:%d is not JSON (%s); make a report with --format json", name,
                         why.line, why.text);
    if (json_number_value(json_object_get(report, "format")) > JSON_FORMAT)
        status = error_set(err, "%s is from a newer railcheck; upgrade this one", name);
    else
        status = summary_of_report(report, name, out, err);
    json_decref(report);
    return status;
}
