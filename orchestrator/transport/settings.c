#include "transport/settings.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum {
    NAME_LIMIT = 255,
    PORT_LIMIT = 65535,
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

static bool is_name(const char *text, const char *allowed)
{
    size_t length = strlen(text);

    return length > 0 && length <= NAME_LIMIT && text[0] != '-' && strspn(text, allowed) == length;
}

int settings_check_target(const char *host, const char *user, int port, struct error *err)
{
    if (host && !is_name(host, LETTERS_AND_DIGITS "._-+:%"))
        return error_set(err, "\"%.80s\" is not a host name or address", host);
    if (user && !is_name(user, LETTERS_AND_DIGITS "._-+@\\"))
        return error_set(err, "\"%.80s\" is not a user name", user);
    if (port < 0 || port > PORT_LIMIT)
        return error_set(err, "%d is not a port: use 1 to %d", port, PORT_LIMIT);
    return 0;
}

static bool is_on(const char *key, const char *value)
{
    if (text_equal(key, "proxycommand")) /* `false` is a command too. */
        return !text_equal(value, "none");
    return !text_equal(value, "no") && !text_equal(value, "false") && !text_equal(value, "none");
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

static void take_setting(struct settings *s, const char *key, const char *value)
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

static void take_line(struct settings *s, const char *key, const char *value)
{
    take_setting(s, key, value);
    if (text_equal(key, "port"))
        s->port = (int)strtol(value, NULL, 10);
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

static void use_known_hosts_option(struct settings *s, const struct transport_options *options)
{
    if (!options->known_hosts)
        return;
    strings_free(&s->user_hosts_files);
    strings_add(&s->user_hosts_files, options->known_hosts);
}

int settings_parse(struct settings *settings, char *text, const struct transport_options *options,
                   struct error *err)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        const char *key = strsep(&line, " ");

        if (line)
            take_line(settings, key, line);
    }
    if (!settings->user || !settings->hostname || settings->port <= 0)
        return error_set(err, "it printed no user, hostname or port");
    use_known_hosts_option(settings, options);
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

static const char *home(void)
{
    const char *folder = getenv("HOME");

    return folder && *folder ? folder : account_home();
}

void settings_add_default_keys(struct strings *paths)
{
    static const char *const kinds[] = {"rsa", "ecdsa", "ecdsa_sk", "ed25519", "ed25519_sk"};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        char *path = xasprintf("%s/.ssh/id_%s", home(), kinds[i]);

        if (access(path, R_OK) == 0)
            strings_add(paths, path);
        free(path);
    }
}

void settings_default(struct settings *settings, const struct link_target *target,
                      const struct transport_options *options)
{
    struct strings keys = {0};

    settings->user = xstrdup(target->user ? target->user : account_name());
    settings->hostname = xstrdup(target->host);
    settings->port = target->port ? target->port : SSH_PORT;
    strings_add_all(&keys, &options->identities);
    if (keys.count == 0)
        settings_add_default_keys(&keys);
    for (size_t i = 0; i < keys.count; i++) {
        char *escaped = settings_escape(keys.items[i]);

        strings_add(&settings->identity_files, escaped);
        free(escaped);
    }
    strings_free(&keys);
    strings_addf(&settings->user_hosts_files, "%s/.ssh/known_hosts", home());
    strings_add(&settings->global_hosts_files, "/etc/ssh/ssh_known_hosts");
    use_known_hosts_option(settings, options);
}

static bool add_token(struct buffer *out, char token, const struct settings *settings,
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

char *settings_expand(const struct settings *settings, const char *host, const char *hostname,
                      const char *path)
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

char *settings_escape(const char *text)
{
    struct buffer out = {0};

    for (; *text; text++)
        buffer_add(&out, *text == '%' ? "%%" : text, *text == '%' ? 2 : 1);
    return buffer_take(&out);
}

void settings_free(struct settings *settings)
{
    free(settings->user);
    free(settings->hostname);
    free(settings->identity_agent);
    free(settings->host_key_alias);
    free(settings->key_exchanges);
    free(settings->ciphers);
    free(settings->macs);
    free(settings->jump);
    free(settings->control_path);
    strings_free(&settings->identity_files);
    strings_free(&settings->user_hosts_files);
    strings_free(&settings->global_hosts_files);
}
