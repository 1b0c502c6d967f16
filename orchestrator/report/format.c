#include "report/format.h"

#include <errno.h>

const char *const format_names[] = {"text",  "json",       "csv",      "html",
                                    "junit", "prometheus", "hostlist", NULL};

int report_flush(FILE *out, struct error *err)
{
    if (fflush(out) != 0 || ferror(out))
        return error_errno(err, errno, "cannot write the report");
    return 0;
}
