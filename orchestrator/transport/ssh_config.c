#include "transport/ssh_config.h"

#include <arpa/inet.h>
#include <glob.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"

enum {
    FILE_LIMIT = 16 << 20,
    DEPTH_LIMIT = 8
};

#define BLANKS " \t\r"

struct scan {
    struct ssh_config *config;
    const char *home;
    const char *folder; /* of relative includes */
    int depth;
};

static void scan_file(struct scan scan, const char *path);

bool ssh_pattern_matches(const char *pattern, const char *text)
{
    const char *star = NULL, *resume = NULL;

    while (*text) {
        if (*pattern == '*') {
            star = ++pattern;
            resume = text;
        } else if (*pattern == '?' || *pattern == *text) {
            pattern++;
            text++;
        } else if (star) {
            pattern = star;
            text = ++resume;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

static void scan_include(struct scan scan, const char *word)
{
    char *pattern = word[0] == '/'   ? xstrdup(word)
                    : word[0] == '~' ? xasprintf("%s%s", scan.home, word + 1)
                                     : xasprintf("%s/%s", scan.folder, word);
    glob_t found = {0};

    if (++scan.depth > DEPTH_LIMIT || (word[0] == '~' && word[1] != '/'))
        scan.config->opaque = true;
    else if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && !scan.config->opaque; i++)
            scan_file(scan, found.gl_pathv[i]);
    globfree(&found);
    free(pattern);
}

static void scan_word(struct scan scan, const char *key, const char *word)
{
    struct ssh_config *config = scan.config;
    bool plain = !strpbrk(word, "\"'\\%$");

    if (strcasecmp(key, "Host") == 0) {
        strings_add(&config->patterns, word + (word[0] == '!'));
    } else if (strcasecmp(key, "HostName") == 0) {
        strings_add(&config->hostnames, word);
    } else if (strcasecmp(key, "Include") == 0) {
        scan_include(scan, word);
    } else if (strcasecmp(key, "Match") == 0) {
        plain = strcasecmp(word, "all") == 0 || strcasecmp(word, "final") == 0;
    } else if (strcasecmp(key, "CanonicalizeHostname") == 0) {
        plain = strcasecmp(word, "no") == 0;
    } else if (strcasestr(key, "KnownHostsFile") || strcasecmp(key, "IdentityAgent") == 0 ||
               strcasecmp(key, "User") == 0) {
        plain = !strchr(word, '%'); /* `ssh -G` prints these with the host's name filled in. */
    } else {
        plain = !strchr(key, '"');
    }
    config->opaque |= !plain;
}

static void scan_file(struct scan scan, const char *path)
{
    struct buffer text = {0};
    struct error err;

    if (access(path, F_OK) == 0 && file_read(path, FILE_LIMIT, &text, &err) < 0)
        scan.config->opaque = true;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        char *position;
        const char *key = strtok_r(line, BLANKS "=", &position);

        if (!key || key[0] == '#')
            continue;
        position += strspn(position, BLANKS "=");
        for (const char *word; (word = strtok_r(NULL, BLANKS, &position));)
            scan_word(scan, key, word);
    }
    buffer_free(&text);
}

void ssh_config_scan(struct ssh_config *config, const char *path)
{
    const struct passwd *account = getpwuid(getuid());
    char *home = xstrdup(account ? account->pw_dir : "/");
    char *folder = xasprintf("%s/.ssh", home);
    char *own = xasprintf("%s/config", folder);

    scan_file((struct scan){config, home, folder}, path ? path : own);
    if (!path)
        scan_file((struct scan){config, home, "/etc/ssh"}, "/etc/ssh/ssh_config");
    free(own);
    free(folder);
    free(home);
}

bool ssh_config_gives_hostname(const struct ssh_config *config, const char *hostname)
{
    for (size_t i = 0; i < config->hostnames.count; i++)
        if (strcasecmp(config->hostnames.items[i], hostname) == 0)
            return true;
    return false;
}

/* ssh puts names in lower case, and addresses in their usual form. */
static bool is_respelt(const char *host)
{
    struct in_addr address;

    return strpbrk(host, "ABCDEFGHIJKLMNOPQRSTUVWXYZ:%") ||
           (inet_aton(host, &address) && inet_pton(AF_INET, host, &address) != 1);
}

char *ssh_config_class(const struct ssh_config *config, const char *host)
{
    struct buffer class = {0};

    if (config->opaque || is_respelt(host) || ssh_config_gives_hostname(config, host))
        return xasprintf("=%s", host);
    for (size_t i = 0; i < config->hostnames.count; i++)
        if (is_respelt(config->hostnames.items[i]))
            return xasprintf("=%s", host);
    for (size_t i = 0; i < config->patterns.count; i++)
        if (ssh_pattern_matches(config->patterns.items[i], host))
            buffer_printf(&class, "%zu,", i);
    return buffer_take(&class);
}

void ssh_config_free(struct ssh_config *config)
{
    strings_free(&config->patterns);
    strings_free(&config->hostnames);
}
