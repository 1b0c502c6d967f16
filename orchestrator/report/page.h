/* Lines for a terminal. All text passes through here, so none from a node can steer one. */
#pragma once

#include <stdio.h>

#include "common/text.h"

enum {
    PAGE_COLUMNS = 100,
    PAGE_LINES = 40,
};

enum tint {
    TINT_NONE,
    TINT_RED,
    TINT_YELLOW,
    TINT_GREEN,
};

struct page {
    struct strings lines;
    bool colour;
};

/* The left edge of a paragraph: a word, in a column of so many characters. */
struct margin {
    const char *word;
    int width;
    enum tint tint;
    size_t most_lines; /* cut the paragraph after so many; 0 for never */
};

void page_blank(struct page *page);

/* Drops the first line if it is blank. */
void page_drop_first_blank(struct page *page);

/* Adds a paragraph, wrapped at PAGE_COLUMNS. */
void page_add(struct page *page, struct margin margin, const char *format, ...) PRINTF_LIKE(3, 4);

/* A printable copy of at most `width` bytes: what is longer loses its middle. The caller frees it.
 */
char *page_shorten(const char *text, size_t width);

/* Adds `cells`, row after row, as aligned columns, and frees them. */
void page_add_table(struct page *page, struct strings *cells, size_t columns);

/* The same for some rows of a longer table. Its columns have `widths`, which grow as need be. */
void page_add_rows(struct page *page, struct strings *cells, size_t columns, int *widths);

/* Makes the cells printable, and `widths` enough for them. */
void page_widen_columns(int *widths, struct strings *cells, size_t columns);

/* Writes the lines out and frees them. */
void page_flush(struct page *page, FILE *out);
