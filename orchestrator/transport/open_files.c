#include "transport/open_files.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/alloc.h"
#include "transport/child.h"
#include "transport/transport.h"
#include "transport/tunnel.h"

enum {
    KEPT_BACK = 96, /* for the database, the loop, `ssh -G` and the start of a process */
    SLURM_FILES = 2,
    NAME_QUERY_SHARE = 16,
    NAME_QUERY_FILES = 4,
    NAME_QUERY_LIMIT = 128,
    PROBE_COUNT = 2 * CHILD_FILES + 2 /* what the start of a process takes */
};

int open_files_init(struct open_files *files)
{
    struct rlimit limit = {0};
    size_t for_names, queries;

    getrlimit(RLIMIT_NOFILE, &limit);
    files->limit = limit.rlim_cur;
    for_names = files->limit / NAME_QUERY_SHARE;
    files->left = files->limit - for_names > KEPT_BACK ? files->limit - for_names - KEPT_BACK : 0;
    queries = for_names / NAME_QUERY_FILES + 1;
    return queries < NAME_QUERY_LIMIT ? (int)queries : NAME_QUERY_LIMIT;
}

size_t open_files_limit_for(size_t count)
{
    return (count + KEPT_BACK) * NAME_QUERY_SHARE / (NAME_QUERY_SHARE - 1) + 1;
}

bool open_files_are_out(void)
{
    int fds[PROBE_COUNT];
    size_t count = 0;
    bool out;

    while (count < COUNT_OF(fds) &&
           (fds[count] = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) >= 0)
        count++;
    out = count < COUNT_OF(fds) && (errno == EMFILE || errno == ENFILE);
    while (count)
        close(fds[--count]);
    return out;
}

/* Under --via auto a node may turn out to need more. */
static size_t least_files(const struct transport_options *options, size_t nodes)
{
    bool jumps = options->jump && !text_equal(options->jump, "none");

    if (options->via == VIA_SLURM)
        return nodes * SLURM_FILES + CHILD_FILES;
    if (options->via == VIA_SSH || options->via == VIA_KUBECTL)
        return (nodes + jumps) * CHILD_FILES;
    return jumps ? nodes * TUNNEL_FILES + CHILD_FILES : nodes;
}

int transport_raise_file_limit(const struct transport_options *options, size_t nodes,
                               struct error *err)
{
    size_t needed = open_files_limit_for(least_files(options, nodes));
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return error_errno(err, errno, "cannot read the limit on open files");
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
        getrlimit(RLIMIT_NOFILE, &limit);
    /* libuv would abort if it could not make its first pipe. */
    if (limit.rlim_cur >= needed && open_files_are_out())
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
