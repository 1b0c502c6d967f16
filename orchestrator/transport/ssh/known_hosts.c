#include "transport/ssh/known_hosts.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"
#include "common/string_map.h"
#include "transport/ssh/config.h"
#include "transport/ssh/hashed_names.h"

#define BLANKS " \t\r"

enum {
    FILE_LIMIT = 256 << 20
};

/* One name of a line, or all of a line that has patterns. */
struct entry {
    struct known_key known;
    struct strings patterns;
    size_t earlier; /* the entry before it of the same name, or with patterns; or SIZE_MAX */
};

struct hosts_file {
    char *path;
    char *failure;
    struct entry **entries;
    size_t count;
    struct hashed_names hashed;
    struct string_map last_of_name;
    size_t last_with_patterns;
};

/* `name` is NULL for one that is not found by its name. */
static struct entry *add_entry(struct hosts_file *file, const struct known_key *known,
                               const char *name)
{
    struct entry *entry = xcalloc(1, sizeof *entry);

    entry->known = *known;
    entry->known.key = (struct buffer){0};
    buffer_add(&entry->known.key, known->key.data, known->key.length);
    if (name) {
        entry->earlier = string_map_get(&file->last_of_name, name, SIZE_MAX);
        string_map_set(&file->last_of_name, name, file->count);
    }
    return *APPEND(file->entries, file->count) = entry;
}

static void add_names(struct hosts_file *file, const struct known_key *known, char *names)
{
    struct entry *entry;

    for (char *at = names; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (!strpbrk(names, "*?!")) {
        while (names)
            add_entry(file, known, strsep(&names, ","));
        return;
    }
    entry = add_entry(file, known, NULL);
    entry->known.has_wildcard = true;
    entry->earlier = file->last_with_patterns;
    file->last_with_patterns = file->count - 1;
    while (names)
        strings_add(&entry->patterns, strsep(&names, ","));
}

static void add_line(struct hosts_file *file, char *line, size_t number)
{
    struct known_key known = {.path = file->path, .line = number};
    char *position, *names = strtok_r(line, BLANKS, &position);
    const char *type, *encoded;

    if (text_equal(names, "@revoked") || text_equal(names, "@cert-authority")) {
        known.marker = text_equal(names, "@revoked") ? MARKER_REVOKED : MARKER_AUTHORITY;
        names = strtok_r(NULL, BLANKS, &position);
    }
    type = strtok_r(NULL, BLANKS, &position);
    encoded = strtok_r(NULL, BLANKS, &position);
    if (names && type && encoded && !strchr("#@", names[0]) &&
        base64_decode((struct span){encoded, strlen(encoded)}, &known.key) &&
        span_is(key_type((struct span){known.key.data, known.key.length}), type)) {
        if (names[0] != '|')
            add_names(file, &known, names);
        else if (hashed_names_add(&file->hashed, names, file->count))
            add_entry(file, &known, NULL);
    }
    buffer_free(&known.key);
}

static void read_entries(struct hosts_file *file)
{
    struct buffer text = {0};
    struct error err;
    size_t number = 0;

    if (access(file->path, F_OK) == 0 && file_read(file->path, FILE_LIMIT, &text, &err) < 0)
        file->failure = xstrdup(err.text);
    /* A crash can leave NULs in the file, which must not hide the lines after them. */
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] == '\0')
            text.data[i] = ' ';
    for (char *rest = text.data; rest;)
        add_line(file, strsep(&rest, "\n"), ++number);
    buffer_free(&text);
}

static struct hosts_file *get_file(struct known_hosts *hosts, const char *path)
{
    struct hosts_file *file;

    for (size_t i = 0; i < hosts->count; i++)
        if (text_equal(hosts->files[i]->path, path))
            return hosts->files[i];
    file = xcalloc(1, sizeof *file);
    file->path = xstrdup(path);
    file->last_with_patterns = SIZE_MAX;
    read_entries(file);
    *APPEND(hosts->files, hosts->count) = file;
    return file;
}

static bool patterns_match(const struct entry *entry, const char *name)
{
    bool matches = false;

    for (size_t i = 0; i < entry->patterns.count; i++) {
        const char *pattern = entry->patterns.items[i];

        if (pattern[0] == '!' && ssh_pattern_matches(pattern + 1, name))
            return false;
        matches |= ssh_pattern_matches(pattern, name);
    }
    return matches;
}

struct search {
    const struct hosts_file *file;
    struct known_keys *found;
};

static void take_match(void *user, size_t index)
{
    struct search *search = user;

    *APPEND(search->found->items, search->found->count) = &search->file->entries[index]->known;
}

int known_hosts_find(struct known_hosts *hosts, const char *path, const char *name,
                     struct known_keys *out, struct error *err)
{
    struct hosts_file *file = get_file(hosts, path);
    struct search search = {file, out};

    if (file->failure)
        return error_set(err, "%s", file->failure);
    hashed_names_find(&file->hashed, name, take_match, &search);
    for (size_t i = string_map_get(&file->last_of_name, name, SIZE_MAX); i != SIZE_MAX;
         i = file->entries[i]->earlier)
        take_match(&search, i);
    for (size_t i = file->last_with_patterns; i != SIZE_MAX; i = file->entries[i]->earlier)
        if (patterns_match(file->entries[i], name))
            take_match(&search, i);
    return 0;
}

void known_hosts_find_added(struct known_hosts *hosts, const char *path, const char *name,
                            struct known_keys *out)
{
    const struct hosts_file *file = get_file(hosts, path);
    size_t last = string_map_get(&file->last_of_name, name, SIZE_MAX);

    if (last != SIZE_MAX && file->entries[last]->known.line == 0)
        take_match(&(struct search){file, out}, last);
}

/* `line` starts with a newline, for a file whose last line lacks one. One write keeps it whole. */
static int append_line(const char *path, const struct buffer *line, struct error *err)
{
    char *copy = xstrdup(path), last = '\n';
    size_t skipped;
    off_t size;
    int fd, status = 0;

    mkdir(dirname(copy), 0700);
    free(copy);
    fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(err, errno, "%s", path);
    size = lseek(fd, 0, SEEK_END);
    skipped = size <= 0 || (pread(fd, &last, 1, size - 1) == 1 && last == '\n');
    errno = ENOSPC;
    if (write(fd, line->data + skipped, line->length - skipped) !=
        (ssize_t)(line->length - skipped))
        status = error_errno(err, errno, "%s", path);
    close(fd);
    return status;
}

int known_hosts_add(struct known_hosts *hosts, const char *path, const char *name, bool hashed,
                    struct span key, struct error *err)
{
    struct hosts_file *file = get_file(hosts, path);
    struct known_key known = {.path = file->path};
    struct span type = key_type(key);
    struct buffer line = {0};
    int status;

    buffer_add(&known.key, key.data, key.length);
    add_entry(file, &known, name);
    buffer_free(&known.key);
    buffer_printf(&line, "\n%s", hashed ? "" : name);
    if (hashed)
        hashed_name_format(name, &line);
    buffer_printf(&line, " %.*s ", (int)type.length, type.data);
    base64_encode(key, &line);
    buffer_printf(&line, "\n");
    status = append_line(path, &line, err);
    buffer_free(&line);
    return status;
}

void known_hosts_free(struct known_hosts *hosts)
{
    for (size_t i = 0; i < hosts->count; i++) {
        struct hosts_file *file = hosts->files[i];

        for (size_t j = 0; j < file->count; j++) {
            buffer_free(&file->entries[j]->known.key);
            strings_free(&file->entries[j]->patterns);
            free(file->entries[j]);
        }
        hashed_names_free(&file->hashed);
        string_map_free(&file->last_of_name);
        free(file->entries);
        free(file->failure);
        free(file->path);
        free(file);
    }
    free(hosts->files);
}
