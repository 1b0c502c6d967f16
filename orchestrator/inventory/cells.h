/* Rows of CSV and its kin. */
#pragma once

#include "common/text.h"

/*
 * Appends the cells of the row at `*rest`, unquoted and trimmed, and moves past it. A quoted cell
 * may span lines, which are added to `*lines`. A run of spaces is one delimiter. A comment, a ruler
 * and a row of empty cells give none. Returns false for a quote that is not closed.
 */
bool cells_next_row(const char **rest, char delimiter, struct strings *cells, int *lines);
