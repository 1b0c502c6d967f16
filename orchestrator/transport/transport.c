/* What all links share, and the checks that need no node. */
#include <errno.h>
#include <libssh2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "transport/bastion.h"
#include "transport/lookup.h"

enum {
    DEFAULT_FANOUT = 64,
    DEFAULT_CONNECT_TIMEOUT_MS = 20000,
    CONFIG_QUERIES_AT_ONCE = 8,
};

static char *find_program(const char *name)
{
    const char *search = getenv("PATH");
    char *folders = xstrdup(search ? search : "/usr/bin:/bin"), *found = NULL;

    for (char *rest = folders; rest && !found;) {
        const char *folder = strsep(&rest, ":");
        char *path = xasprintf("%s/%s", *folder ? folder : ".", name);
        struct stat status;

        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
            found = path;
        else
            free(path);
    }
    free(folders);
    return found;
}

/* Each of these is read more than once, which rules out a pipe. */
static int check_file(const char *option, const char *path, const char *cure, struct error *err)
{
    struct stat status;

    if (stat(path, &status) < 0 || access(path, R_OK) < 0)
        return error_set(err, "%s %s: %s; %s", option, path, strerror(errno), cure);
    if (!S_ISREG(status.st_mode) && !text_equal(path, "/dev/null"))
        return error_set(err, "%s %s: not a plain file; %s", option, path, cure);
    return 0;
}

static int check_quotable(const char *option, const char *path, struct error *err)
{
    if (strpbrk(path, "\"\\\n") || strstr(path, "${"))
        return error_set(err,
                         "%s %s: ssh cannot take a path with \", \\, ${ or a newline; rename it",
                         option, path);
    return 0;
}

static int check_files(const struct transport_options *options, struct error *err)
{
    const char *known_hosts = options->known_hosts;

    for (size_t i = 0; i < options->identities.count; i++)
        if (check_file("--identity", options->identities.items[i],
                       "name a private key that you can read", err) < 0 ||
            check_quotable("--identity", options->identities.items[i], err) < 0)
            return -1;
    if (options->ssh_config && !text_equal(options->ssh_config, "none") &&
        check_file("--ssh-config", options->ssh_config, "name an ssh_config that you can read",
                   err) < 0)
        return -1;
    if (known_hosts && access(known_hosts, F_OK) == 0 &&
        check_file("--known-hosts", known_hosts, "name a file that you can read, or a new one",
                   err) < 0)
        return -1;
    return known_hosts ? check_quotable("--known-hosts", known_hosts, err) : 0;
}

static int check_ssh(const struct transport *transport, struct error *err)
{
    const struct transport_options *options = transport->options;
    const char *needed_by = options->via == VIA_SSH ? "--via ssh"
                            : options->jump         ? "--jump"
                            : options->ssh_config   ? "--ssh-config"
                                                    : NULL;

    if (options->jump && (!*options->jump || options->jump[0] == '-'))
        return error_set(err, "--jump \"%s\": write [user@]host[:port]", options->jump);
    if (needed_by && !transport->ssh_path)
        return error_set(err, "%s needs ssh, which is not in PATH; install OpenSSH's client",
                         needed_by);
    return 0;
}

static int check_scheduler(enum via via, struct error *err)
{
    const char *program = via == VIA_SLURM ? "srun" : via == VIA_KUBECTL ? "kubectl" : NULL;
    char *path = program ? find_program(program) : NULL;

    if (program && !path)
        return error_set(err, "this --via needs %s, which is not in PATH; install it", program);
    free(path);
    return 0;
}

static int load_agent(struct transport *transport, struct error *err)
{
    static const char cure[] = "install railcheck-agent beside railcheck";
    const char *path = transport->options->agent_path;

    if (!path)
        return error_set(err, "there is no agent to upload; %s", cure);
    if (check_file("the agent", path, cure, err) < 0)
        return -1;
    if (payload_load(&transport->payload, path, transport->options->agent_folder, err) < 0)
        return error_set(err, "the agent %s; %s", err->text, cure);
    return 0;
}

int transport_create(uv_loop_t *loop, const struct transport_options *options,
                     struct transport **out, struct error *err)
{
    struct transport *transport;

    if (libssh2_init(0) != 0)
        return error_set(err, "libssh2 cannot start; check its installation");
    transport = xcalloc(1, sizeof *transport);
    transport->loop = loop;
    transport->options = options;
    transport->connect_timeout_ms =
        options->connect_timeout_ms > 0 ? options->connect_timeout_ms : DEFAULT_CONNECT_TIMEOUT_MS;
    transport->ssh_path = find_program("ssh");
    gate_init(&transport->logins, options->fanout > 0 ? options->fanout : DEFAULT_FANOUT);
    gate_init(&transport->name_queries, open_files_init(&transport->files));
    gate_init(&transport->config_queries, CONFIG_QUERIES_AT_ONCE);
    if (settings_check_target(NULL, options->user, options->port, err) < 0 ||
        check_files(options, err) < 0 || check_ssh(transport, err) < 0 ||
        check_scheduler(options->via, err) < 0 || load_agent(transport, err) < 0) {
        transport_destroy(transport);
        return -1;
    }
    if (transport->ssh_path)
        ssh_config_scan(&transport->ssh_config, options->ssh_config);
    *out = transport;
    return 0;
}

void transport_destroy(struct transport *transport)
{
    if (!transport)
        return;
    keeper_stop(&transport->keyring.ssh_agent);
    keeper_stop(&transport->folder);
    bastions_free(transport);
    strings_free(&transport->ssh_agents_seen);
    lookups_free(transport);
    ssh_config_free(&transport->ssh_config);
    known_hosts_free(&transport->known_hosts);
    identities_free(&transport->identities);
    payload_free(&transport->payload);
    free(transport->ssh_path);
    free(transport);
    libssh2_exit();
}
