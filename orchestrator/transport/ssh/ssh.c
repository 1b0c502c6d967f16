#include "transport/ssh/ssh.h"

#include <libssh2.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "transport/child.h"
#include "transport/ssh/host_key.h"
#include "transport/ssh/jump_host.h"
#include "transport/ssh/keyring.h"
#include "transport/ssh/lookup.h"
#include "transport/ssh/openssh.h"
#include "transport/ssh/session.h"

enum {
    CONFIG_QUERIES_AT_ONCE = 8,
    NAME_QUERIES_AT_ONCE = 128,
    NAME_QUERY_FILES = 4
};

static void choose_carrier(void *argument)
{
    struct ssh_login *login = argument;

    link_leave(&login->link);
    if (login->serves || login->client->options->via == VIA_SSH ||
        (openssh_is_allowed(login->client) && identities_need_ssh(login)))
        link_use_carrier(&login->link, &openssh_carrier);
    else if (login->settings->needs_ssh)
        openssh_take_over(login, "this node is set up with %s", login->settings->needs_ssh);
    else
        link_use_carrier(&login->link,
                         login->jump_host ? &libssh2_carrier_through_jump_host : &libssh2_carrier);
}

static void on_settings(void *argument)
{
    struct ssh_login *login = argument;

    host_key_choose_name(login);
    if (login->serves && jump_host_borrow_master(login))
        link_set_ready(&login->link);
    else if (login->settings->jump)
        jump_host_join(login, choose_carrier);
    else
        choose_carrier(login);
}

static void start(struct link *link)
{
    struct ssh_login *login = (struct ssh_login *)link;

    login->client = link->transport->method_state;
    if (link->is_node)
        login->jump = link->transport->options->jump;
    lookup_join(login, on_settings);
}

static void on_link_end(struct link *link)
{
    lookup_leave((struct ssh_login *)link);
    jump_host_leave((struct ssh_login *)link);
    if (link->is_node && link->transport->node_links == 0) {
        jump_hosts_close(link->transport->method_state);
        keyring_cancel(link->transport->method_state);
    }
}

static const char *lost_jump_host(const struct link *link)
{
    const struct ssh_login *login = (const struct ssh_login *)link;

    return jump_host_is_lost(login) ? login->jump_host->name : NULL;
}

/* Under --via auto a node may turn out to need more. */
static size_t least_files(const struct transport_options *options, size_t nodes)
{
    bool jumps = options->jump && !text_equal(options->jump, "none");

    if (options->via == VIA_SSH)
        return (nodes + jumps) * CHILD_FILES;
    return jumps ? nodes * TUNNEL_FILES + CHILD_FILES : nodes;
}

static int check_ssh(const struct ssh_client *client, struct error *err)
{
    const struct transport_options *options = client->options;
    const char *needed_by = options->via == VIA_SSH ? "--via ssh"
                            : options->jump         ? "--jump"
                            : options->ssh_config   ? "--ssh-config"
                                                    : NULL;

    if (options->jump && (!*options->jump || options->jump[0] == '-'))
        return error_set(err, "--jump \"%s\": write [user@]host[:port]", options->jump);
    if (needed_by && !client->ssh_path)
        return error_set(err, "%s needs ssh, which is not in PATH; install OpenSSH's client",
                         needed_by);
    return 0;
}

static int create(struct transport *transport, struct error *err)
{
    size_t name_queries = transport->file_limit / FILES_NAME_SHARE / NAME_QUERY_FILES + 1;
    struct ssh_client *client;

    if (libssh2_init(0) != 0)
        return error_set(err, "libssh2 cannot start; check its installation");
    client = transport->method_state = xcalloc(1, sizeof *client);
    *client = (struct ssh_client){transport, transport->loop, transport->options,
                                  child_find_program("ssh")};
    limiter_init(&client->name_queries, (int)MIN(name_queries, NAME_QUERIES_AT_ONCE));
    limiter_init(&client->config_queries, CONFIG_QUERIES_AT_ONCE);
    ssh_config_scan(&client->ssh_config, client->options->ssh_config);
    return check_ssh(client, err);
}

static void destroy(struct transport *transport)
{
    struct ssh_client *client = transport->method_state;

    cleanup_guard_stop(&client->keyring.ssh_agent);
    cleanup_guard_stop(&client->folder);
    jump_hosts_free(client);
    strings_free(&client->ssh_agents_seen);
    lookups_free(client);
    ssh_config_free(&client->ssh_config);
    known_hosts_free(&client->known_hosts);
    identities_free(client);
    free(client->ssh_path);
    free(client);
    libssh2_exit();
}

const struct access_method ssh_method = {start,
                                         .connection = CONNECTION_LOGIN,
                                         .least_files = least_files,
                                         .link_size = sizeof(struct ssh_login),
                                         .create = create,
                                         .destroy = destroy,
                                         .on_link_end = on_link_end,
                                         .lost_jump_host = lost_jump_host};
