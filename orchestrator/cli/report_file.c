#include "cli/report_file.h"

#include "common/user_file.h"
#include "report/json.h"

struct source {
    struct user_file *file;
    struct error *err;
    bool failed;
};

static size_t feed(void *into, size_t size, void *data)
{
    struct source *source = data;
    ssize_t got = user_file_read(source->file, into, size, source->err);

    source->failed = got < 0;
    return (size_t)got;
}

int report_file_read(const char *path, struct fleet_summary *out, struct error *err)
{
    const char *name = user_file_name(path);
    json_error_t why;
    json_t *report;
    struct source source = {.err = err};
    int status;

    if (user_file_open(path, &source.file, err) < 0)
        return -1;
    report = json_load_callback(feed, &source, 0, &why);
    user_file_close(source.file);
    if (source.failed) {
        json_decref(report);
        return -1;
    }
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
