/* Numbers in words for a person. The results are values, for use within one expression. */
#pragma once

#include <stddef.h>

struct figure {
    char text[48];
};

/* Three significant digits and never an exponent: "196", "12.5", "0.00998". */
struct figure figure(double value);

/* "1 node", "4 nodes". */
struct figure counted(size_t count, const char *noun);
