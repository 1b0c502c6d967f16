/*
 * A test's own world: a folder that is the working directory and $HOME, keys, and real sshd on
 * loopback. Keys are in ../keys: host_TYPE, and the authorized ed25519, ecdsa, rsa and locked.
 */
#pragma once

#include <sys/types.h>

#include "transport/ssh/ssh.h"
#include "transport/transport.h"

enum {
    PATIENCE_MS = 60000
};

struct site {
    char *folder;
    uv_loop_t loop;
    struct transport_options options;
    struct transport *transport;
    int port;       /* of the last sshd */
    const char *id; /* these two are for the links that are opened next */
    bool launched;
    pid_t pids[8];
    size_t pid_count;
    int fds[64];
    size_t fd_count;
    struct strings texts;
};

extern struct site site;

int site_make_keys(void **state);
int site_remove_keys(void **state);
int site_setup(void **state);
/* Fails unless the loop closes and TMPDIR, which is the nodes' too, empties. */
int site_teardown(void **state);

#define SITE_TEST(test) cmocka_unit_test_setup_teardown(test, site_setup, site_teardown)
#define VIA_NAME(test, way) #test " " #way
#define VIA_TEST(test, way)                                                                        \
    {                                                                                              \
        VIA_NAME(test, way), test, site_setup, site_teardown, &(enum via)                          \
        {                                                                                          \
            way                                                                                    \
        }                                                                                          \
    }
#define BOTH_WAYS(test) VIA_TEST(test, VIA_LIBSSH2), VIA_TEST(test, VIA_SSH)

/* A string that lives until the test ends. */
char *text(const char *format, ...) PRINTF_LIKE(1, 2);
const char *read_text(const char *path);
void write_text(const char *path, const char *content);
size_t count_in_file(const char *path, const char *part);

bool shell_succeeds(const char *command);
void shell(const char *command);
/* Runs a shell command that the test's end kills. */
pid_t shell_start(const char *command);
/* Runs the loop until the shell command succeeds. */
void wait_for_shell(const char *command);
void wait_until_gone(pid_t pid);

/* A bound socket on 127.0.0.1, which refuses connections until it listens. */
int site_bind(int *port);

/* Starts an sshd that logs to sshd.log. `config` comes before the defaults, and so wins. */
void site_start_sshd(const char *config);
/* The same, at the port that was last bound into `site.port`. */
void site_start_sshd_at_port(const char *config);
/* The same, with a script for sh in place of each login's command. */
void site_start_sshd_forcing(const char *script);

/* Puts `config` before the defaults in the ssh_config. */
void site_configure_ssh(const char *config);
/* Makes this key of ../keys the only one, through ssh_config. */
void site_use_key(const char *name);
void site_start_ssh_agent(const char *key_name);

/* Runs the loop dry and drops the transport, so that the next reads all files afresh. */
void site_end_transport(void);
