/* SHA_CTX can be copied, which makes matching a fleet against a hashed file cheap. */
#define OPENSSL_API_COMPAT 0x10100000L

#include "transport/known_hosts.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"
#include "transport/ssh_config.h"

#define HASH_MAGIC "|1|"
#define BLANKS " \t\r"

enum {
    FILE_LIMIT = 256 << 20
};

/* HMAC-SHA1 with its key, the salt, already mixed in. */
struct salted {
    SHA_CTX inner, outer;
};

struct entry {
    struct known_key known;
    struct strings patterns; /* none where the name is hashed */
    struct salted salted;
    unsigned char digest[SHA_DIGEST_LENGTH];
};

struct hosts_file {
    char *path;
    char *failure;
    struct entry **entries;
    size_t count, count_read;
};

static void salted_init(struct salted *salted, const unsigned char *salt)
{
    unsigned char inner[SHA_CBLOCK], outer[SHA_CBLOCK];

    for (size_t i = 0; i < SHA_CBLOCK; i++) {
        unsigned char byte = i < SHA_DIGEST_LENGTH ? salt[i] : 0;

        inner[i] = byte ^ 0x36;
        outer[i] = byte ^ 0x5c;
    }
    SHA1_Init(&salted->inner);
    SHA1_Update(&salted->inner, inner, sizeof inner);
    SHA1_Init(&salted->outer);
    SHA1_Update(&salted->outer, outer, sizeof outer);
}

static void salted_hash(struct salted salted, const char *name, unsigned char *digest)
{
    SHA1_Update(&salted.inner, name, strlen(name));
    SHA1_Final(digest, &salted.inner);
    SHA1_Update(&salted.outer, digest, SHA_DIGEST_LENGTH);
    SHA1_Final(digest, &salted.outer);
}

static bool parse_hashed_name(struct entry *entry, const char *text)
{
    const char *bar = strchr(text, '|');
    struct buffer salt = {0}, digest = {0};
    bool valid = bar && base64_decode((struct span){text, (size_t)(bar - text)}, &salt) &&
                 base64_decode((struct span){bar + 1, strlen(bar + 1)}, &digest) &&
                 salt.length == SHA_DIGEST_LENGTH && digest.length == SHA_DIGEST_LENGTH;

    if (valid) {
        salted_init(&entry->salted, (const unsigned char *)salt.data);
        memcpy(entry->digest, digest.data, SHA_DIGEST_LENGTH);
    }
    buffer_free(&salt);
    buffer_free(&digest);
    return valid;
}

static bool parse_line(struct entry *entry, char *line)
{
    char *position, *names = strtok_r(line, BLANKS, &position);
    struct buffer *key = &entry->known.key;
    const char *type, *encoded;

    if (text_equal(names, "@revoked") || text_equal(names, "@cert-authority")) {
        entry->known.marker = text_equal(names, "@revoked") ? MARKER_REVOKED : MARKER_AUTHORITY;
        names = strtok_r(NULL, BLANKS, &position);
    }
    type = strtok_r(NULL, BLANKS, &position);
    encoded = strtok_r(NULL, BLANKS, &position);
    if (!names || !type || !encoded || strchr("#@", names[0]) ||
        !base64_decode((struct span){encoded, strlen(encoded)}, key) ||
        !span_is(key_type((struct span){key->data, key->length}), type))
        return false;
    if (text_starts_with(names, HASH_MAGIC))
        return parse_hashed_name(entry, names + strlen(HASH_MAGIC));
    for (char *at = names; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    while (names)
        strings_add(&entry->patterns, strsep(&names, ","));
    return true;
}

static void entry_free(struct entry *entry)
{
    buffer_free(&entry->known.key);
    strings_free(&entry->patterns);
    free(entry);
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
    for (char *rest = text.data; rest;) {
        struct entry *entry = xcalloc(1, sizeof *entry);

        entry->known = (struct known_key){.path = file->path, .line = ++number};
        if (parse_line(entry, strsep(&rest, "\n")))
            *APPEND(file->entries, file->count) = entry;
        else
            entry_free(entry);
    }
    file->count_read = file->count;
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
    read_entries(file);
    *APPEND(hosts->files, hosts->count) = file;
    return file;
}

static bool entry_matches(const struct entry *entry, const char *name)
{
    unsigned char digest[SHA_DIGEST_LENGTH];
    bool matches = false;

    if (entry->patterns.count == 0) {
        salted_hash(entry->salted, name, digest);
        return memcmp(digest, entry->digest, sizeof digest) == 0;
    }
    for (size_t i = 0; i < entry->patterns.count; i++) {
        const char *pattern = entry->patterns.items[i];

        if (pattern[0] == '!' && ssh_pattern_matches(pattern + 1, name))
            return false;
        matches |= ssh_pattern_matches(pattern, name);
    }
    return matches;
}

static void collect(const struct hosts_file *file, size_t first, const char *name,
                    struct known_keys *out)
{
    for (size_t i = first; i < file->count; i++)
        if (entry_matches(file->entries[i], name))
            *APPEND(out->items, out->count) = &file->entries[i]->known;
}

int known_hosts_find(struct known_hosts *hosts, const char *path, const char *name,
                     struct known_keys *out, struct error *err)
{
    const struct hosts_file *file = get_file(hosts, path);

    if (file->failure)
        return error_set(err, "%s", file->failure);
    collect(file, 0, name, out);
    return 0;
}

void known_hosts_find_added(struct known_hosts *hosts, const char *path, const char *name,
                            struct known_keys *out)
{
    const struct hosts_file *file = get_file(hosts, path);

    collect(file, file->count_read, name, out);
}

static void format_name(struct buffer *line, const char *name, bool hashed)
{
    unsigned char salt[SHA_DIGEST_LENGTH], digest[SHA_DIGEST_LENGTH];
    struct salted salted;

    if (!hashed || RAND_bytes(salt, sizeof salt) != 1) {
        buffer_printf(line, "%s", name);
        return;
    }
    salted_init(&salted, salt);
    salted_hash(salted, name, digest);
    buffer_printf(line, HASH_MAGIC);
    base64_encode((struct span){(const char *)salt, sizeof salt}, line);
    buffer_printf(line, "|");
    base64_encode((struct span){(const char *)digest, sizeof digest}, line);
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
    struct entry *entry = xcalloc(1, sizeof *entry);
    struct span type = key_type(key);
    struct buffer line = {0};
    int status;

    entry->known.path = file->path;
    buffer_add(&entry->known.key, key.data, key.length);
    strings_add(&entry->patterns, name);
    *APPEND(file->entries, file->count) = entry;
    buffer_printf(&line, "\n");
    format_name(&line, name, hashed);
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

        for (size_t j = 0; j < file->count; j++)
            entry_free(file->entries[j]);
        free(file->entries);
        free(file->failure);
        free(file->path);
        free(file);
    }
    free(hosts->files);
}
