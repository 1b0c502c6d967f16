#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(3, 0)
static void compose(struct error *err, const char *cause, const char *format, va_list args)
{
    struct error composed; /* Apart from `err`, whose text may be among the arguments. */
    size_t used;

    vsnprintf(composed.text, sizeof composed.text, format, args);
    used = strlen(composed.text);
    if (*cause && used + 3 < sizeof composed.text)
        snprintf(composed.text + used, sizeof composed.text - used, ": %.*s",
                 (int)(sizeof composed.text - used - 3), cause);
    *err = composed;
}

int error_set(struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    compose(err, "", format, args);
    va_end(args);
    return -1;
}

int error_errno(struct error *err, int errnum, const char *format, ...)
{
    char meaning[128];
    va_list args;

    va_start(args, format);
    compose(err, strerror_r(errnum, meaning, sizeof meaning), format, args);
    va_end(args);
    return -1;
}

int error_prefix(struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    compose(err, err->text, format, args);
    va_end(args);
    return -1;
}
