#include "common/number_text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    DECIMALS_MAX = 9
};

struct figure figure(double value)
{
    struct figure out;
    int decimals = 0;
    size_t length;

    while (decimals < DECIMALS_MAX && fabs(value) * pow(10, decimals) < 99.95)
        decimals++;
    snprintf(out.text, sizeof out.text, "%.*f", decimals, value);
    length = strlen(out.text);
    while (strchr(out.text, '.') && strchr("0.", out.text[length - 1]))
        out.text[--length] = '\0';
    return out;
}

struct figure counted(size_t count, const char *noun)
{
    struct figure out;

    snprintf(out.text, sizeof out.text, "%zu %s%s", count, noun, count == 1 ? "" : "s");
    return out;
}
