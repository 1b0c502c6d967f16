#include "common/user_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/text.h"

enum {
    TEXT_BYTES_MAX = 64 << 20,
    BLOCK_BYTES = 32 << 10,
    MARK_BYTES_MAX = 4,
};

/* The first that matches counts. UTF-8 needs no conversion, and its mark is among the `swaps`. */
static const struct mark {
    const char *bytes;
    size_t length;
    const char *encoding;
} marks[] = {
    {"\xff\xfe\0\0", 4, "UTF-32"},
    {"\0\0\xfe\xff", 4, "UTF-32"},
    {"\xff\xfe", 2, "UTF-16"}, /* What Windows PowerShell writes with `>`. */
    {"\xfe\xff", 2, "UTF-16"},
};

static const struct swap {
    const char *found;
    const char *meant;
} swaps[] = {
    {"\r\n", "\n"},       /* Windows */
    {"\r", "\n"},         /* old Macs */
    {"\xc2\xa0", " "},    /* no-break space */
    {"\xef\xbb\xbf", ""}, /* byte order mark, also that of a file which was appended */
    {"\xe2\x80\x8b", ""}, /* zero-width space */
};

/* Bytes go from `raw` through `decoded` to `text`. A block's end may split a character in each. */
struct user_file {
    char *name;
    int fd;
    bool ended;
    const char *encoding; /* NULL for UTF-8 */
    iconv_t converter;
    struct buffer raw;
    struct buffer decoded;
    struct buffer text;
    size_t text_given;
};

const char *user_file_name(const char *path)
{
    return text_equal(path, "-") ? "standard input" : path;
}

static int read_block(struct user_file *file, struct error *err)
{
    char block[BLOCK_BYTES];
    ssize_t got = TEMP_FAILURE_RETRY(read(file->fd, block, sizeof block));

    if (got < 0)
        return error_errno(err, errno, "%s: cannot be read", file->name);
    buffer_add(&file->raw, block, (size_t)got);
    file->ended = got == 0;
    return 0;
}

static int read_mark(struct user_file *file, struct error *err)
{
    while (!file->ended && file->raw.length < MARK_BYTES_MAX)
        if (read_block(file, err) < 0)
            return -1;
    for (const struct mark *mark = marks; mark < marks + COUNT_OF(marks); mark++) {
        if (file->raw.length < mark->length ||
            memcmp(buffer_text(&file->raw), mark->bytes, mark->length) != 0)
            continue;
        file->converter = iconv_open("UTF-8", mark->encoding);
        if ((intptr_t)file->converter == -1)
            return error_errno(err, errno, "%s: cannot be read as %s", file->name, mark->encoding);
        file->encoding = mark->encoding;
        break;
    }
    return 0;
}

int user_file_open(const char *path, struct user_file **out, struct error *err)
{
    int fd = text_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                   : open(path, O_RDONLY | O_CLOEXEC);
    struct user_file *file;

    if (fd < 0) {
        error_errno(err, errno, "%s", user_file_name(path));
        return -1;
    }
    file = xcalloc(1, sizeof *file);
    file->name = xstrdup(user_file_name(path));
    file->fd = fd;
    if (read_mark(file, err) < 0) {
        user_file_close(file);
        return -1;
    }
    *out = file;
    return 0;
}

void user_file_close(struct user_file *file)
{
    if (!file)
        return;
    if (file->encoding)
        iconv_close(file->converter);
    close(file->fd);
    buffer_free(&file->raw);
    buffer_free(&file->decoded);
    buffer_free(&file->text);
    free(file->name);
    free(file);
}

static int decode(struct user_file *file, struct error *err)
{
    char block[2 * BLOCK_BYTES], *in = file->raw.data, *out = block;
    size_t in_left = file->raw.length, out_left = sizeof block;

    if (!file->encoding) {
        buffer_add(&file->decoded, in, in_left);
        in_left = 0;
    } else if (iconv(file->converter, &in, &in_left, &out, &out_left) == (size_t)-1 &&
               (errno != EINVAL || file->ended)) {
        return error_set(err, "%s: cannot be read as %s; save it as UTF-8", file->name,
                         file->encoding);
    }
    buffer_add(&file->decoded, block, (size_t)(out - block));
    buffer_consume(&file->raw, file->raw.length - in_left);
    if (strlen(file->decoded.data) != file->decoded.length)
        return error_set(err, "%s: is not a text file (it holds NUL bytes); save it as UTF-8 text",
                         file->name);
    return 0;
}

static void normalise(struct user_file *file)
{
    const char *at = file->decoded.data, *end = at + file->decoded.length;

    for (;;) {
        size_t i = 0, plain = strcspn(at, "\r\xc2\xe2\xef");

        buffer_add(&file->text, at, plain);
        at += plain;
        if (at == end || (!file->ended && end - at < MARK_BYTES_MAX))
            break;
        while (i < COUNT_OF(swaps) && !text_starts_with(at, swaps[i].found))
            i++;
        if (i == COUNT_OF(swaps)) {
            buffer_add(&file->text, at++, 1);
        } else {
            buffer_add(&file->text, swaps[i].meant, strlen(swaps[i].meant));
            at += strlen(swaps[i].found);
        }
    }
    buffer_consume(&file->decoded, (size_t)(at - file->decoded.data));
}

ssize_t user_file_read(struct user_file *file, void *into, size_t size, struct error *err)
{
    while (file->text_given == file->text.length) {
        file->text_given = file->text.length = 0;
        if (!file->ended && file->raw.length < MARK_BYTES_MAX && read_block(file, err) < 0)
            return -1;
        if (decode(file, err) < 0)
            return -1;
        normalise(file);
        if (file->ended)
            break;
    }
    if (size > file->text.length - file->text_given)
        size = file->text.length - file->text_given;
    memcpy(into, file->text.data + file->text_given, size);
    file->text_given += size;
    return (ssize_t)size;
}

int user_file_text(const char *path, char **out, struct error *err)
{
    struct user_file *file = NULL;
    struct buffer text = {0};
    char block[BLOCK_BYTES];
    ssize_t got = 0;

    if (user_file_open(path, &file, err) < 0)
        return -1;
    while (text.length <= TEXT_BYTES_MAX &&
           (got = user_file_read(file, block, sizeof block, err)) > 0)
        buffer_add(&text, block, (size_t)got);
    user_file_close(file);
    if (got > 0)
        error_set(err, "%s: longer than the limit of %d bytes", user_file_name(path),
                  TEXT_BYTES_MAX);
    if (got != 0) {
        buffer_free(&text);
        return -1;
    }
    *out = buffer_take(&text);
    return 0;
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

char *user_file_next_line(char **rest, int *number)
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

bool user_file_has_line(const char *text, size_t most, bool (*test)(char *line))
{
    char *copy = xstrdup(text), *rest = copy, *line;
    bool found = false;
    int number = 0;

    while (!found && most-- && (line = user_file_next_line(&rest, &number)))
        found = test(line);
    free(copy);
    return found;
}
