#include "transport/transport.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "transport/child.h"
#include "transport/link.h"

enum {
    DEFAULT_FANOUT = 64,
    DEFAULT_CONNECT_TIMEOUT_MS = 20000,
};

int transport_raise_file_limit(const struct transport_options *options, size_t nodes,
                               struct error *err)
{
    const struct access_method *method = options->method;
    size_t needed =
        link_file_limit_for(method->least_files ? method->least_files(options, nodes)
                                                : nodes * method->files_per_link + CHILD_FILES);
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return error_errno(err, errno, "cannot read the limit on open files");
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
        getrlimit(RLIMIT_NOFILE, &limit);
    /* libuv would abort if it could not make its first pipe. */
    if (limit.rlim_cur >= needed && link_files_are_out())
        return error_set(err,
                         "nearly all of the %llu open files that are allowed are in use before the "
                         "start; raise the limit (ulimit -Hn), or pass on fewer to railcheck",
                         (unsigned long long)limit.rlim_cur);
    if (limit.rlim_cur >= needed)
        return 0;
    return error_set(err,
                     "%zu nodes need %zu open files, and the limit is %llu; raise it "
                     "(ulimit -Hn) or split the inventory",
                     nodes, needed, (unsigned long long)limit.rlim_cur);
}

static void share_out_files(struct transport *transport)
{
    struct rlimit limit = {0};
    size_t kept;

    getrlimit(RLIMIT_NOFILE, &limit);
    transport->file_limit = limit.rlim_cur;
    kept = transport->file_limit / FILES_NAME_SHARE + FILES_KEPT_BACK;
    transport->files_left = transport->file_limit > kept ? transport->file_limit - kept : 0;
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

static int check_program(const char *program, struct error *err)
{
    char *path = program ? child_find_program(program) : NULL;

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
    if (payload_load(&transport->payload, path, transport->options->agent_folder,
                     transport->options->method->connection, err) < 0)
        return error_set(err, "the agent %s; %s", err->text, cure);
    return 0;
}

int transport_create(uv_loop_t *loop, const struct transport_options *options,
                     struct transport **out, struct error *err)
{
    const struct access_method *method = options->method;
    struct transport *transport = xcalloc(1, sizeof *transport);

    transport->loop = loop;
    transport->options = options;
    transport->connect_timeout_ms =
        options->connect_timeout_ms > 0 ? options->connect_timeout_ms : DEFAULT_CONNECT_TIMEOUT_MS;
    limiter_init(&transport->logins, options->fanout > 0 ? options->fanout : DEFAULT_FANOUT);
    share_out_files(transport);
    if (link_check_target(NULL, options->user, options->port, err) < 0 ||
        check_files(options, err) < 0 || check_program(method->program, err) < 0 ||
        (method->create && method->create(transport, err) < 0) || load_agent(transport, err) < 0) {
        transport_destroy(transport);
        return -1;
    }
    *out = transport;
    return 0;
}

void transport_destroy(struct transport *transport)
{
    if (!transport)
        return;
    if (transport->method_state)
        transport->options->method->destroy(transport);
    payload_free(&transport->payload);
    free(transport);
}

struct link *link_open(struct transport *transport, const struct link_target *target,
                       const struct link_callbacks *callbacks, void *user)
{
    const struct transport_options *options = transport->options;
    struct link_target filled = *target;
    struct link *link;

    filled.user = target->user ? target->user : options->user;
    filled.port = target->port ? target->port : options->port;
    link = link_create(transport, &filled, callbacks, user);
    link->is_node = true;
    if (++transport->node_links > transport->most_node_links)
        transport->most_node_links = transport->node_links;
    return link;
}

void link_write(struct link *link, const char *bytes, size_t length)
{
    if (link->state == LINK_READY && length)
        link_send(link, bytes, length, BYTES_BORROWED);
}

void link_close(struct link *link)
{
    if (link->state == LINK_LOGGING_IN)
        link_finish(link);
    else if (link->state == LINK_READY)
        link_end_input(link);
}

void link_abort(struct link *link)
{
    link_finish(link);
}
