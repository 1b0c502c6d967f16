#include "report/markup.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/number_text.h"
#include "common/text.h"

static void write_text(FILE *out, const char *text)
{
    static const char *const entities[UCHAR_MAX + 1] = {
        ['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['"'] = "&quot;", ['\''] = "&#39;"};
    char *safe = text_printable(text ? text : "");

    for (const unsigned char *at = (unsigned char *)safe; *at; at++) {
        if (entities[*at])
            fputs(entities[*at], out);
        else
            fputc_unlocked(*at, out);
    }
    free(safe);
}

void markup(FILE *out, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    for (const char *at = format; *at; at++) {
        if (*at != '%' || *++at == '%')
            fputc_unlocked(*at, out);
        else if (*at == 's')
            write_text(out, va_arg(args, const char *));
        else if (*at == 'd')
            fprintf(out, "%d", va_arg(args, int));
        else if (*at == 'g')
            fputs(figure(va_arg(args, double)).text, out);
        else if (text_starts_with(at++, "zu"))
            fprintf(out, "%zu", va_arg(args, size_t));
        else
            abort();
    }
    va_end(args);
}

void markup_take(FILE *out, const char *before, char *text, const char *after)
{
    if (!text)
        return;
    fputs(before, out);
    write_text(out, text);
    fputs(after, out);
    free(text);
}
