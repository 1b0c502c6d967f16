#include "transport/ssh/config.h"

#include <arpa/inet.h>
#include <glob.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"

#define BLANKS " \t\r"

enum {
    FILE_LIMIT = 16 << 20,
    DEPTH_LIMIT = 8,
    SSH_PORT = 22
};

/* Keywords that change how a node is reached or trusted, in ways that libssh2 cannot follow. */
static const char *const ssh_only[] = {
    "ProxyCommand",
    "BindAddress",
    "BindInterface",
    "RevokedHostKeys",
    "KnownHostsCommand",
    "VerifyHostKeyDNS",
    "NoHostAuthenticationForLocalhost",
    "PKCS11Provider",
    "GSSAPIKeyExchange",
    "SetEnv",
};

static bool is_on(const char *key, const char *value)
{
    if (text_equal(key, "proxycommand")) /* `false` is a command too. */
        return !text_equal(value, "none");
    return !text_equal(value, "no") && !text_equal(value, "false") && !text_equal(value, "none");
}

bool ssh_list_has(const char *list, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = list; (at = strstr(at, name)); at++)
        if ((at == list || at[-1] == ',') && strchr(",", at[length]))
            return true;
    return false;
}

/* libssh2 logs in with any key that it can read, and cannot be kept to some. */
static bool restricts_own_keys(const char *key, const char *value)
{
    static const char *const used[] = {"ssh-ed25519",         "ecdsa-sha2-nistp256",
                                       "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521",
                                       "rsa-sha2-512",        "rsa-sha2-256"};

    for (size_t i = 0; text_starts_with(key, "pubkeyaccepted") && i < COUNT_OF(used); i++)
        if (!ssh_list_has(value, used[i]))
            return true;
    if (text_equal(key, "preferredauthentications"))
        return !ssh_list_has(value, "publickey");
    return text_equal(key, "pubkeyauthentication") && !is_on(key, value);
}

/* ssh prints the paths with spaces between them, and does not quote one that holds a space. */
static void add_paths(struct strings *paths, const char *value)
{
    while (*value && !text_equal(value, "none")) {
        const char *end = value[0] == '/' ? strstr(value, " /") : strchr(value, ' ');
        const char *tilde = strstr(value, " ~");
        int length;

        if (tilde && (!end || tilde < end))
            end = tilde;
        length = (int)(end ? (size_t)(end - value) : strlen(value));
        strings_addf(paths, "%.*s", length, value);
        value += length + (end != NULL);
    }
}

static void take_setting(struct ssh_settings *s, const char *key, const char *value)
{
    const struct {
        const char *key;
        char **text;
        bool *flag;
    } fields[] = {
        {"user", .text = &s->user},
        {"hostname", .text = &s->hostname},
        {"identityagent", .text = &s->identity_agent},
        {"hostkeyalias", .text = &s->host_key_alias},
        {"hostkeyalgorithms", .text = &s->host_key_algorithms},
        {"checkhostip", .flag = &s->checks_host_ip},
        {"kexalgorithms", .text = &s->key_exchanges},
        {"ciphers", .text = &s->ciphers},
        {"macs", .text = &s->macs},
        {"proxyjump", .text = &s->jump},
        {"controlpath", .text = &s->control_path},
        {"proxycommand", .flag = &s->has_proxy_command},
        {"identitiesonly", .flag = &s->identities_only},
        {"certificatefile", .flag = &s->has_certificate},
        {"gssapiauthentication", .flag = &s->tries_gssapi},
        {"hostbasedauthentication", .flag = &s->tries_hostbased},
        {"hashknownhosts", .flag = &s->hash_known_hosts},
    };

    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!text_equal(key, fields[i].key))
            continue;
        if (fields[i].flag)
            *fields[i].flag = is_on(key, value);
        else if (!*fields[i].text)
            *fields[i].text = xstrdup(value);
    }
}

static void take_line(struct ssh_settings *s, const char *key, const char *value)
{
    take_setting(s, key, value);
    if (text_equal(key, "port"))
        s->port = (int)strtol(value, NULL, 10);
    else if (text_equal(key, "stricthostkeychecking"))
        s->strict_host_keys = text_equal(value, "true") || text_equal(value, "yes");
    else if (text_equal(key, "requiredrsasize"))
        s->least_rsa_bits = (int)strtol(value, NULL, 10);
    else if (text_equal(key, "knownhostscommand") || text_equal(key, "verifyhostkeydns"))
        s->has_other_key_sources |= is_on(key, value);
    else if (restricts_own_keys(key, value))
        s->needs_ssh = "a limit on the keys to log in with";
    else if (text_equal(key, "addressfamily") && !text_equal(value, "any"))
        s->address_family = text_equal(value, "inet") ? AF_INET : AF_INET6;
    else if (text_equal(key, "identityfile") && !text_equal(value, "none"))
        strings_add(&s->identity_files, value);
    else if (text_equal(key, "userknownhostsfile"))
        add_paths(&s->user_hosts_files, value);
    else if (text_equal(key, "globalknownhostsfile"))
        add_paths(&s->global_hosts_files, value);
    for (size_t i = 0; i < COUNT_OF(ssh_only); i++)
        if (strcasecmp(key, ssh_only[i]) == 0 && is_on(key, value))
            s->needs_ssh = ssh_only[i];
}

static void apply_options(struct ssh_settings *s, const struct transport_options *options)
{
    if (options->host_keys != HOST_KEYS_AUTO)
        s->strict_host_keys = options->host_keys == HOST_KEYS_STRICT;
    if (!options->known_hosts)
        return;
    strings_free(&s->user_hosts_files);
    strings_add(&s->user_hosts_files, options->known_hosts);
}

int ssh_settings_parse(struct ssh_settings *settings, char *text,
                       const struct transport_options *options, struct error *err)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        const char *key = strsep(&line, " ");

        if (line)
            take_line(settings, key, line);
    }
    if (!settings->user || !settings->hostname || settings->port <= 0)
        return error_set(err, "it printed no user, hostname or port");
    apply_options(settings, options);
    return 0;
}

static const char *account_home(void)
{
    const struct passwd *account = getpwuid(getuid());

    return account ? account->pw_dir : "/";
}

static const char *account_name(void)
{
    const struct passwd *account = getpwuid(getuid());

    return account ? account->pw_name : "";
}

static const char *home_variable(void)
{
    const char *folder = getenv("HOME");

    return folder && *folder ? folder : account_home();
}

void ssh_settings_add_default_keys(struct strings *paths)
{
    static const char *const kinds[] = {"rsa", "ecdsa", "ecdsa_sk", "ed25519", "ed25519_sk"};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        char *path = xasprintf("%s/.ssh/id_%s", home_variable(), kinds[i]);

        if (access(path, R_OK) == 0)
            strings_add(paths, path);
        free(path);
    }
}

void ssh_settings_default(struct ssh_settings *settings, const struct ssh_config *config,
                          const struct link_target *target, const struct transport_options *options)
{
    struct strings keys = {0};

    settings->user = xstrdup(target->user ? target->user : account_name());
    settings->hostname = xstrdup(target->host);
    settings->strict_host_keys = config->demands_strict;
    settings->port = target->port ? target->port : SSH_PORT;
    strings_add_all(&keys, &options->identities);
    if (keys.count == 0)
        ssh_settings_add_default_keys(&keys);
    for (size_t i = 0; i < keys.count; i++) {
        char *escaped = ssh_settings_escape(keys.items[i]);

        strings_add(&settings->identity_files, escaped);
        free(escaped);
    }
    strings_free(&keys);
    strings_addf(&settings->user_hosts_files, "%s/.ssh/known_hosts", home_variable());
    strings_add(&settings->global_hosts_files, "/etc/ssh/ssh_known_hosts");
    apply_options(settings, options);
}

static bool add_token(struct buffer *out, char token, const struct ssh_settings *settings,
                      const char *host, const char *hostname)
{
    const char *text = token == '%'   ? "%"
                       : token == 'd' ? account_home()
                       : token == 'u' ? account_name()
                       : token == 'h' ? hostname
                       : token == 'n' ? host
                       : token == 'r' ? settings->user
                                      : NULL;

    if (text)
        buffer_printf(out, "%s", text);
    else if (token == 'p')
        buffer_printf(out, "%d", settings->port);
    return text || token == 'p';
}

static bool add_variable(struct buffer *out, const char *name, size_t length)
{
    char *copy = xstrndup(name, length);
    const char *value = getenv(copy);

    if (value)
        buffer_printf(out, "%s", value);
    free(copy);
    return value != NULL;
}

char *ssh_settings_expand(const struct ssh_settings *settings, const char *host,
                          const char *hostname, const char *path)
{
    struct buffer out = {0};
    bool known = path[0] != '~' || path[1] == '/';

    if (path[0] == '~') {
        buffer_printf(&out, "%s", account_home());
        path++;
    }
    for (; known && *path; path++) {
        const char *brace = text_starts_with(path, "${") ? strchr(path, '}') : NULL;

        if (brace) {
            known = add_variable(&out, path + 2, (size_t)(brace - path - 2));
            path = brace;
        } else if (*path == '%') {
            known = add_token(&out, *++path, settings, host, hostname);
        } else {
            buffer_add(&out, path, 1);
        }
    }
    if (known)
        return buffer_take(&out);
    buffer_free(&out);
    return NULL;
}

char *ssh_settings_escape(const char *text)
{
    struct buffer out = {0};

    for (; *text; text++)
        buffer_add(&out, *text == '%' ? "%%" : text, *text == '%' ? 2 : 1);
    return buffer_take(&out);
}

void ssh_settings_free(struct ssh_settings *settings)
{
    free(settings->user);
    free(settings->hostname);
    free(settings->identity_agent);
    free(settings->host_key_alias);
    free(settings->host_key_algorithms);
    free(settings->key_exchanges);
    free(settings->ciphers);
    free(settings->macs);
    free(settings->jump);
    free(settings->control_path);
    strings_free(&settings->identity_files);
    strings_free(&settings->user_hosts_files);
    strings_free(&settings->global_hosts_files);
}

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
    } else if (strcasecmp(key, "StrictHostKeyChecking") == 0) {
        config->demands_strict |= strcasestr(word, "yes") || strcasestr(word, "true");
        plain = true;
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
    char *home = xstrdup(account_home());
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
