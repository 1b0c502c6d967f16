#include "agent/self.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/file.h"
#include "protocol/greeting.h"

#define OWN_FILE "/proc/self/exe"

enum {
    PROGRAM_BYTES_MAX = 256 << 20
};

int self_remove(struct error *err)
{
    char path[PATH_MAX] = "";

    /* Started as `ld.so PROGRAM`, the process's own file is the system's loader. */
    if (getauxval(AT_BASE) == 0)
        return error_set(err, "not deleting the program, as it was started through the loader");
    if (readlink(OWN_FILE, path, sizeof path - 1) < 0)
        return error_errno(err, errno, "cannot read " OWN_FILE);
    if (unlink(path) < 0)
        return error_errno(err, errno, "cannot delete %s", path);
    rmdir(dirname(path)); /* A folder that holds more is not ours to remove. */
    return 0;
}

int self_greeting(char **out, struct error *err)
{
    struct buffer program = {0};
    int status = file_read(OWN_FILE, PROGRAM_BYTES_MAX, &program, err);

    if (status == 0)
        *out = greeting_for(program.data, program.length);
    buffer_free(&program);
    return status;
}

void self_raise_limits(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_MEMLOCK, &limit);
    }
}
