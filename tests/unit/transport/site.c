#include "tests/unit/transport/site.h"

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/file.h"
#include "tests/unit/unit.h"

struct site site;

static char root[] = "/tmp/railcheck-transport-XXXXXX";
static char *search_path;

char *text(const char *format, ...)
{
    va_list args;
    char *made;

    va_start(args, format);
    made = xvasprintf(format, args);
    va_end(args);
    *APPEND(site.texts.items, site.texts.count) = made;
    return made;
}

const char *read_text(const char *path)
{
    struct buffer content = {0};
    struct error err;
    const char *copy;

    if (access(path, F_OK) == 0)
        assert_int_equal(file_read(path, 1 << 26, &content, &err), 0);
    copy = text("%s", buffer_text(&content));
    buffer_free(&content);
    return copy;
}

void write_text(const char *path, const char *content)
{
    FILE *file = fopen(path, "we");

    assert_non_null(file);
    fputs(content, file);
    assert_int_equal(fclose(file), 0);
}

size_t count_in_file(const char *path, const char *part)
{
    size_t count = 0;

    for (const char *at = read_text(path); (at = strstr(at, part)); at++)
        count++;
    return count;
}

static pid_t start(const char *command)
{
    pid_t pid = fork();

    assert_true(pid >= 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setenv("PATH", search_path, 1);
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    return pid;
}

bool shell_succeeds(const char *command)
{
    pid_t pid = start(command);
    int status = -1;

    while (waitpid(pid, &status, 0) < 0)
        assert_int_equal(errno, EINTR);
    return status == 0;
}

void shell(const char *command)
{
    if (!shell_succeeds(command))
        fail_msg("failed: %s", command);
}

pid_t shell_start(const char *command)
{
    assert_true(site.pid_count < COUNT_OF(site.pids));
    site.pids[site.pid_count] = start(text("exec %s", command));
    return site.pids[site.pid_count++];
}

void wait_for_shell(const char *command)
{
    int64_t deadline_ms = clock_now_ms() + PATIENCE_MS;

    while (!shell_succeeds(command)) {
        if (clock_now_ms() > deadline_ms)
            fail_msg("never came true: %s", command);
        uv_run(&site.loop, UV_RUN_NOWAIT);
        usleep(5000);
    }
}

void wait_until_gone(pid_t pid)
{
    assert_true(pid > 1);
    wait_for_shell(text("! grep -qs '^State:.[^Z]' /proc/%d/status", pid));
}

int site_make_keys(void **state)
{
    (void)state;
    signal(SIGPIPE, SIG_IGN);
    search_path = xstrdup(getenv("PATH"));
    assert_non_null(mkdtemp(root));
    assert_int_equal(chdir(root), 0);
    /* sshd wants its empty chroot only when it is root. */
    if (geteuid() == 0)
        mkdir("/run/sshd", 0755);
    shell("mkdir keys && cd keys && key() { ssh-keygen -q -N '' -C \"$1\" -f \"$@\"; } && "
          "for k in host_ed25519 ed25519 stranger authority; do key $k -t ed25519; done && "
          "key host_ecdsa -t ecdsa && key ecdsa -t ecdsa && key rsa -t rsa -b 2048 && "
          "cp rsa host_rsa && cp rsa.pub host_rsa.pub && key locked -t ed25519 -a 1 -N secret && "
          "cat ed25519.pub ecdsa.pub rsa.pub locked.pub >authorized");
    return 0;
}

int site_remove_keys(void **state)
{
    (void)state;
    assert_int_equal(chdir("/"), 0);
    shell(text("rm -rf %s", root));
    strings_free(&site.texts);
    free(search_path);
    return 0;
}

void site_configure_ssh(const char *config)
{
    write_text("ssh_config", text("%s\nHost *\nInclude %s/identity\nGlobalKnownHostsFile none\n"
                                  "UserKnownHostsFile %s/known_hosts\n",
                                  config, site.folder, site.folder));
}

void site_use_key(const char *name)
{
    write_text("identity", text("IdentityFile %s/keys/%s\n", root, name));
}

int site_setup(void **state)
{
    const enum via *via = *state;

    site = (struct site){0};
    site.folder = text("%s/site-XXXXXX", root);
    assert_non_null(mkdtemp(site.folder));
    assert_int_equal(chdir(site.folder), 0);
    assert_int_equal(mkdir("tmp", 0700), 0);
    umask(022);
    setenv("HOME", site.folder, 1);
    setenv("PATH", search_path, 1);
    setenv("TMPDIR", text("%s/tmp", site.folder), 1);
    unsetenv("SSH_AUTH_SOCK");
    unsetenv("SSH_ASKPASS");
    unsetenv("SSH_ASKPASS_REQUIRE");
    site_configure_ssh("");
    site_use_key("ed25519");
    site.options = (struct transport_options){.via = via ? *via : VIA_AUTO,
                                              .method = &ssh_method,
                                              .ssh_config = text("%s/ssh_config", site.folder),
                                              .connect_timeout_ms = PATIENCE_MS,
                                              .agent_path = text("%s", ECHO_AGENT)};
    return uv_loop_init(&site.loop);
}

void site_end_transport(void)
{
    uv_run(&site.loop, UV_RUN_DEFAULT);
    transport_destroy(site.transport);
    site.transport = NULL;
}

int site_teardown(void **state)
{
    (void)state;
    site_end_transport();
    wait_for_shell("test -z \"$(ls -A tmp)\"");
    assert_int_equal(uv_loop_close(&site.loop), 0);
    for (size_t i = 0; i < site.pid_count; i++) {
        kill(site.pids[i], SIGKILL);
        waitpid(site.pids[i], NULL, 0);
    }
    for (size_t i = 0; i < site.fd_count; i++)
        close(site.fds[i]);
    strings_free(&site.options.identities);
    strings_free(&site.texts);
    return 0;
}

int site_bind(int *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

    assert_true(fd >= 0 && site.fd_count < COUNT_OF(site.fds));
    site.fds[site.fd_count++] = fd;
    assert_int_equal(bind(fd, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    /* This keeps the port from others, yet lets sshd bind it. */
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    *port = ntohs(address.sin_port);
    return fd;
}

void site_start_sshd(const char *config)
{
    site_bind(&site.port);
    site_start_sshd_at_port(config);
}

void site_start_sshd_at_port(const char *config)
{
    const char *keys = text("HostKey %s/keys/host_ed25519\nHostKey %s/keys/host_ecdsa", root, root);
    const char *path;

    path = text("%s/sshd_config.%d", site.folder, site.port);
    write_text(path, text("Port %d\n%s\n%s\n%s\nAuthorizedKeysFile %s/keys/authorized\n"
                          "PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\n"
                          "PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
                          "KexAlgorithms curve25519-sha256\n" /* ssh's first choice takes 0.1 s. */
                          "LogLevel DEBUG1\nSetEnv HOME=%s TMPDIR=%s/tmp\n",
                          site.port, config, strstr(config, "HostKey ") ? "" : keys,
                          strstr(config, "ListenAddress") ? "" : "ListenAddress 127.0.0.1", root,
                          site.folder, site.folder));
    /* From OpenSSH 9.8, refused logins would get loopback itself shut out. */
    shell_start(text("/usr/sbin/sshd -D -f %s -E %s/sshd.log $(/usr/sbin/sshd -t -f %s "
                     "-oPerSourcePenalties=no 2>/dev/null && echo -oPerSourcePenalties=no)",
                     path, site.folder, path));
    wait_for_shell(text("grep -qs 'Server listening on .* port %d' sshd.log", site.port));
}

void site_start_sshd_forcing(const char *script)
{
    write_text("forced", script);
    site_start_sshd(text("ForceCommand exec /bin/sh %s/forced", site.folder));
}

void site_start_ssh_agent(const char *key_name)
{
    setenv("SSH_AUTH_SOCK", text("%s/agent", site.folder), 1);
    shell_start("ssh-agent -D -a \"$SSH_AUTH_SOCK\" >/dev/null 2>&1");
    wait_for_shell("ssh-add -l >/dev/null 2>&1; test $? = 1");
    write_text("askpass", "#!/bin/sh\necho secret\n");
    shell(text("chmod +x askpass && SSH_ASKPASS=./askpass SSH_ASKPASS_REQUIRE=force DISPLAY=none "
               "ssh-add -q ../keys/%s </dev/null",
               key_name));
}
