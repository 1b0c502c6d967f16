#include "tests/unit/os/stand_in.h"

#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

enum {
    NOBODY = 65534
};

static char *folder, *system_path;

int stand_in_setup(void **state)
{
    (void)state;
    folder = xstrdup("/tmp/railcheck-programs-XXXXXX");
    system_path = xstrdup(getenv("PATH"));
    if (!mkdtemp(folder) || chmod(folder, 0755) < 0)
        return -1;
    stand_in("sudo", "[ \"$1\" = -n ] || exit 99; shift; export THROUGH_SUDO=yes; exec \"$@\"");
    return setenv("PATH", folder, 1);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk)
{
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

int stand_in_teardown(void **state)
{
    /* A change of user bars tracing, which LeakSanitizer needs. */
    bool failed = seteuid(getuid()) < 0 || prctl(PR_SET_DUMPABLE, 1) < 0 ||
                  setenv("PATH", system_path, 1) < 0 ||
                  nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) < 0;

    (void)state;
    free(folder);
    free(system_path);
    return failed ? -1 : 0;
}

const char *stand_in_folder(void)
{
    return folder;
}

void stand_in(const char *name, const char *format, ...)
{
    char *path = xasprintf("%s/%s", folder, name);
    FILE *script = fopen(path, "w");
    va_list args;

    assert_non_null(script);
    fprintf(script, "#!/bin/sh\nhere=%s PATH=/usr/bin:/bin\n", folder);
    va_start(args, format);
    vfprintf(script, format, args);
    va_end(args);
    assert_int_equal(fclose(script), 0);
    assert_int_equal(chmod(path, 0755), 0);
    free(path);
}

void stand_in_prints(const char *name, const char *output)
{
    stand_in(name, "echo \"${0##*/} $*\" >>$here/calls\ncat <<'END'\n%s\nEND\n", output);
}

static char *read_or_empty(const char *path)
{
    struct buffer content = {0};
    struct error err;

    file_read(path, PROCESS_OUTPUT_MAX, &content, &err);
    return buffer_take(&content);
}

char *stand_in_file(const char *name)
{
    char *path = xasprintf("%s/%s", folder, name), *content = read_or_empty(path);

    free(path);
    return content;
}

void stand_in_leave_root(void)
{
    if (geteuid() == 0)
        assert_int_equal(seteuid(NOBODY), 0);
}

void assert_dies(pid_t pid)
{
    int64_t deadline_ms = clock_now_ms() + PATIENCE_MS;
    char *path = xasprintf("/proc/%d/stat", pid);
    bool alive = true;

    assert_true(pid > 1);
    while (alive && clock_now_ms() < deadline_ms) {
        char *status = read_or_empty(path);

        alive = *status && !strstr(status, ") Z ");
        free(status);
        poll(NULL, 0, 2);
    }
    free(path);
    assert_false(alive);
}
