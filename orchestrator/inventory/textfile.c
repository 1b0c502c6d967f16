#include "inventory/textfile.h"

#include <ctype.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"

/* What Windows PowerShell writes with `>`. */
static bool is_utf16(const struct buffer *bytes)
{
    return text_starts_with(buffer_text(bytes), "\xff\xfe") ||
           text_starts_with(buffer_text(bytes), "\xfe\xff");
}

static int convert_utf16(struct buffer *bytes, struct error *err)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    size_t in_left = bytes->length, size = 2 * bytes->length, out_left = size;
    char *converted = xcalloc(size, 1), *in = bytes->data, *out = converted;
    bool done = false;

    if ((intptr_t)converter != -1) {
        done = iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
        iconv_close(converter);
    }
    buffer_free(bytes);
    buffer_add(bytes, converted, size - out_left);
    free(converted);
    return done ? 0 : error_set(err, "cannot be read as UTF-16; save it as UTF-8");
}

static char *normalise(const char *text)
{
    static const struct {
        const char *found;
        const char *meant;
    } swaps[] = {
        {"\r\n", "\n"},       {"\r", "\n"}, {"\xc2\xa0", " "}, /* no-break space */
        {"\xef\xbb\xbf", ""},                                  /* byte order mark */
        {"\xe2\x80\x8b", ""},                                  /* zero-width space */
    };
    struct buffer out = {0};

    while (*text) {
        size_t i = 0, plain = strcspn(text, "\r\xc2\xe2\xef");

        buffer_add(&out, text, plain);
        if (!*(text += plain))
            break;
        while (i < COUNT_OF(swaps) && !text_starts_with(text, swaps[i].found))
            i++;
        if (i == COUNT_OF(swaps)) {
            buffer_add(&out, text++, 1);
        } else {
            buffer_add(&out, swaps[i].meant, strlen(swaps[i].meant));
            text += strlen(swaps[i].found);
        }
    }
    return buffer_take(&out);
}

static int decode(struct buffer *bytes, struct error *err)
{
    if (is_utf16(bytes) && convert_utf16(bytes, err) < 0)
        return -1;
    if (strlen(buffer_text(bytes)) != bytes->length)
        return error_set(err, "is not a text file (it holds NUL bytes); save it as UTF-8 text");
    return 0;
}

const char *textfile_name(const char *path)
{
    return text_equal(path, "-") ? "standard input" : path;
}

int textfile_read(const char *path, char **out, struct error *err)
{
    return textfile_read_up_to(path, TEXTFILE_BYTES_MAX, out, err);
}

int textfile_read_up_to(const char *path, size_t limit, char **out, struct error *err)
{
    bool standard_input = text_equal(path, "-");
    struct buffer bytes = {0};
    int status = standard_input ? file_read_fd(STDIN_FILENO, limit, &bytes, err)
                                : file_read(path, limit, &bytes, err);

    if (status == 0 && decode(&bytes, err) < 0)
        status = error_prefix(err, "%s", textfile_name(path));
    if (status == 0)
        *out = normalise(buffer_text(&bytes));
    buffer_free(&bytes);
    return status;
}

static void cut_comment(char *line)
{
    for (char *at = line; *at; at++) {
        bool starts_word = at == line || isspace((unsigned char)at[-1]);
        bool opens = (*at == '"' || *at == '\'') && (starts_word || at[-1] == '=');
        char *closing = opens ? strchr(at + 1, *at) : NULL;

        if (closing) {
            at = closing;
        } else if (*at == '#' && starts_word) {
            *at = '\0';
            return;
        }
    }
}

char *textfile_next_line(char **rest, int *number)
{
    char *line;

    while ((line = strsep(rest, "\n"))) {
        ++*number;
        cut_comment(line);
        line = text_trim(line);
        if (*line)
            return line;
    }
    return NULL;
}

bool textfile_has_line(const char *text, size_t most, bool (*test)(char *line))
{
    char *copy = xstrdup(text), *rest = copy, *line;
    bool found = false;
    int number = 0;

    while (!found && most-- && (line = textfile_next_line(&rest, &number)))
        found = test(line);
    free(copy);
    return found;
}
