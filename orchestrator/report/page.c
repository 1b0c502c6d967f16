#include "report/page.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"

#define ELLIPSIS " ..."

void page_blank(struct page *page)
{
    strings_add(&page->lines, "");
}

void page_drop_first_blank(struct page *page)
{
    struct strings *lines = &page->lines;

    if (lines->count == 0 || *lines->items[0])
        return;
    free(lines->items[0]);
    memmove(lines->items, lines->items + 1, --lines->count * sizeof *lines->items);
}

/*
 * How many bytes of `text` go on a line with so much room: up to a space, else a whole character.
 * A long word, such as an ID, is kept whole if `more` lines follow and it fits one.
 */
static size_t break_at(const char *text, size_t room, bool more)
{
    size_t length = room;

    if (strlen(text) <= room)
        return strlen(text);
    while (length && text[length] != ' ')
        length--;
    if (length > room / 2 || (more && length && strcspn(text + length + 1, " ") <= room))
        return length;
    for (length = room; (text[length] & 0xc0) == 0x80;)
        length--;
    return length;
}

static char *draw_margin(const struct page *page, struct margin margin)
{
    static const int codes[] = {[TINT_RED] = 31, [TINT_YELLOW] = 33, [TINT_GREEN] = 32};

    if (page->colour && margin.tint)
        return xasprintf("\033[1;%dm%-*s\033[0m", codes[margin.tint], margin.width, margin.word);
    return xasprintf("%-*s", margin.width, margin.word ? margin.word : "");
}

void page_add(struct page *page, struct margin margin, const char *format, ...)
{
    size_t room = (size_t)(PAGE_COLUMNS - margin.width), written = 0;
    char *raw, *text, *edge = draw_margin(page, margin);
    va_list args;

    va_start(args, format);
    raw = xvasprintf(format, args);
    va_end(args);
    text = text_printable(raw);
    for (const char *rest = text; *rest; rest += strspn(rest, " ")) {
        bool cut = ++written == margin.most_lines && strlen(rest) > room;
        size_t length = break_at(rest, cut ? room - strlen(ELLIPSIS) : room, !cut);

        strings_addf(&page->lines, "%*s%.*s%s", margin.width, written == 1 ? edge : "", (int)length,
                     rest, cut ? ELLIPSIS : "");
        rest += cut ? strlen(rest) : length;
    }
    free(text);
    free(raw);
    free(edge);
}

char *page_shorten(const char *text, size_t width)
{
    char *safe = text_printable(text);
    size_t head = (width - strlen("...")) / 2, tail;

    if (strlen(safe) <= width)
        return safe;
    for (tail = strlen(safe) - head; (safe[tail] & 0xc0) == 0x80;)
        tail++;
    while ((safe[head] & 0xc0) == 0x80)
        head--;
    memset(safe + head, '.', strlen("..."));
    memmove(safe + head + strlen("..."), safe + tail, strlen(safe + tail) + 1);
    return safe;
}

void page_widen_columns(int *widths, struct strings *cells, size_t columns)
{
    for (size_t i = 0; i < cells->count; i++) {
        char *cell = cells->items[i];

        if (!cell || !text_is_printable_ascii(cell)) {
            cells->items[i] = text_printable(cell ? cell : "-");
            free(cell);
        }
        widths[i % columns] = MAX(widths[i % columns], (int)strlen(cells->items[i]));
    }
}

void page_add_rows(struct page *page, struct strings *cells, size_t columns, int *widths)
{
    struct buffer line = {0};

    page_widen_columns(widths, cells, columns);
    for (size_t i = 0; i < cells->count; i++) {
        buffer_printf(&line, "%-*s  ", widths[i % columns], cells->items[i]);
        if (i % columns == columns - 1) {
            text_trim(line.data); /* for its end only: the first cell may be indented */
            strings_add(&page->lines, line.data);
            line.length = 0;
        }
    }
    buffer_free(&line);
    strings_free(cells);
}

void page_add_table(struct page *page, struct strings *cells, size_t columns)
{
    int *widths = xcalloc(columns, sizeof *widths);

    page_add_rows(page, cells, columns, widths);
    free(widths);
}

void page_flush(struct page *page, FILE *out)
{
    for (size_t i = 0; i < page->lines.count; i++)
        fprintf(out, "%s\n", page->lines.items[i]);
    strings_free(&page->lines);
}
