#include <limits.h>

#include "cli/options.h"
#include "model/roster.h"
#include "protocol/rdma.h"

#define AT(member) offsetof(struct options, member)

enum {
    RUNS = COMMAND_RUN | COMMAND_RERUN,
    ALL = RUNS | COMMAND_REPORT | COMMAND_HISTORY,
    DAY_S = 86400,
};

static const char *const via_names[] = {"auto", "libssh2", "ssh", NULL};
static const char *const host_keys_names[] = {"accept-new", "strict", NULL};
static const char *const select_names[] = {"first", "last", NULL};
static const char *const memory_names[] = {"host", "gpu", "gpu-host", NULL};
static const char *const pairing_names[] = {"adjacent", "random", "across", "within", "all", NULL};

// clang-format off
const struct option_spec option_specs[] = {
    {"user", 'l', RUNS, OPTION_TEXT, AT(login.user), "NAME",
     "log in as this user (default: what ssh would use)", .heading = "Logins"},
    {"identity", 'i', RUNS, OPTION_PATHS, AT(login.identities), "FILE",
     "a private key; may be repeated"},
    {"port", 'p', RUNS, OPTION_INT, AT(login.port), "N", "the SSH port", NULL, 1, 65535},
    {"jump", 'J', RUNS, OPTION_TEXT, AT(login.jump), "HOST", "log in through this jump host"},
    {"ssh-config", 'F', RUNS, OPTION_PATH, AT(login.ssh_config), "FILE", "ssh's configuration"},
    {"known-hosts", 0, RUNS, OPTION_PATH, AT(login.known_hosts), "FILE",
     "the host keys (default: ssh's files)"},
    {"host-keys", 0, RUNS, OPTION_CHOICE, AT(login.host_keys), "POLICY",
     "for unknown hosts; a changed key is always refused", "accept-new", .names = host_keys_names},
    {"via", 0, RUNS, OPTION_CHOICE, AT(login.via), "WAY", "how agents are reached", "auto",
     .names = via_names},
    {"fanout", 'f', RUNS, OPTION_INT, AT(login.fanout), "N", "logins in progress at once", "64",
     1, ROSTER_NODES_MAX},
    {"connect-timeout", 0, RUNS, OPTION_SECONDS, AT(login.connect_timeout_ms), "SECONDS",
     "limit for one login, and for an agent's silence", "20", 0.1, DAY_S},
    {"agent", 0, RUNS, OPTION_PATH, AT(login.agent_path), "FILE",
     "the agent to upload (default: the one beside railcheck)", .own = true},

    {"checks", 0, RUNS, OPTION_SET, AT(settings.checks), "LIST",
     "run and require these (default: all but tcp, rdmacm and ucx)", .names = check_names,
     .heading = "What is tested"},
    {"hca", 0, RUNS, OPTION_NAMES, AT(settings.hcas), "LIST",
     "test only these HCAs (default: those common to the pair)"},
    {"exclude-hca", 0, RUNS, OPTION_NAMES, AT(settings.excluded_hcas), "LIST",
     "never test these HCAs"},
    {"rails", 0, RUNS, OPTION_INT, AT(settings.rails), "N",
     "a pair needs N working rails (default: all)", NULL, 1, RDMA_RAILS_MAX},
    {"select", 0, RUNS, OPTION_CHOICE, AT(settings.select), "END",
     "the end of the common rails to take them from", "first", .names = select_names},
    {"attempts", 0, RUNS, OPTION_INT, AT(settings.attempts), "N",
     "tries per pair, with failed HCAs excluded", "3", 1, RDMA_RAILS_MAX},
    {"pairing", 0, RUNS, OPTION_CHOICE, AT(settings.pairing), "WAY",
     "the first pairs; across and within refer to switch groups", "adjacent",
     .names = pairing_names},
    {"seed", 0, RUNS, OPTION_INT, AT(settings.seed), "N", "for pairs that are drawn at random", "1",
     0, INT_MAX},
    {"max-pairs", 0, RUNS, OPTION_INT, AT(settings.max_pairs), "N",
     "pairs measuring at once (default: all)", NULL, 1, ROSTER_NODES_MAX},
    {"timeout", 0, RUNS, OPTION_SECONDS, AT(settings.timeout_ms), "SECONDS",
     "limit for one attempt of a pair", "600", 1, 7 * DAY_S},

    {"min-gbps", 0, RUNS, OPTION_REAL, AT(settings.min_gbps), "X",
     "floor for each rail (default: 60% of the port's rate)", NULL, 0, 100000,
     .heading = "Gates (0 turns one off)"},
    {"min-ratio", 0, RUNS, OPTION_REAL, AT(settings.min_ratio), "R",
     "floor against the pair's best like rail and the fleet's median", "0.75", 0, 1},
    {"max-latency-us", 0, RUNS, OPTION_REAL, AT(settings.max_latency_us), "X",
     "limit for a rail's median latency", "0", 0, 1e9},
    {"tcp-min-gbps", 0, RUNS, OPTION_REAL, AT(settings.tcp_min_gbps), "X",
     "floor for iperf3 and tcp (default: 56% of the interface's speed)", NULL, 0, 100000},

    {"size", 0, RUNS, OPTION_BYTES, AT(settings.size_bytes), "BYTES",
     "buffer per rail; takes K, M, G", "16M", RDMA_SIZE_MIN, 0x1p36, .heading = "Transfers"},
    {"duration", 0, RUNS, OPTION_SECONDS, AT(settings.duration_ms), "SECONDS",
     "length of each timed transfer (default: 2 for RDMA, 10 for TCP)", NULL, 0.01, 3600},
    {"memory", 0, RUNS, OPTION_CHOICE, AT(settings.memory), "WHERE",
     "where the buffers of the two ends live", "host", .names = memory_names},
    {"gid-index", 0, RUNS, OPTION_INT, AT(settings.gid_index), "N",
     "the GID to use (default: chosen for each port)", NULL, 0, 255},
    {"tos", 0, RUNS, OPTION_INT, AT(settings.tos), "N", "RoCE type of service", NULL, 0, 255},
    {"sl", 0, RUNS, OPTION_INT, AT(settings.sl), "N", "service level", NULL, 0, 15},
    {"pkey", 0, RUNS, OPTION_HEX, AT(settings.pkey), "HEX", "InfiniBand partition", NULL, 1, 0xffff},
    {"qps", 0, RUNS, OPTION_INT, AT(settings.qps), "N", "queue pairs per rail", "4",
     1, RDMA_QPS_MAX},

    {"node", 0, COMMAND_HISTORY, OPTION_TEXT, AT(filter.node), "ID",
     "list the measurements of this node", .heading = "Filters"},
    {"hca", 0, COMMAND_HISTORY, OPTION_TEXT, AT(filter.hca), "NAME",
     "list the measurements of this HCA"},
    {"check", 0, COMMAND_HISTORY, OPTION_SET, AT(filter.checks), "LIST",
     "list the measurements of these checks", .names = check_names},
    {"limit", 0, COMMAND_HISTORY, OPTION_INT, AT(filter.limit), "N", "only the latest N", "1000",
     1, 1000000},

    {"format", 0, ALL, OPTION_CHOICE, AT(style.format), "FORMAT", "of the results", "text",
     .names = format_names, .heading = "General", .own = true},
    {"verbose", 'v', RUNS | COMMAND_REPORT, OPTION_FLAG, AT(style.verbose), NULL,
     "every finding, pair and measurement, not just one screen", .own = true},
    {"db", 0, ALL, OPTION_PATH, AT(db), "FILE",
     "the database (default: $RAILCHECK_DB, else ~/.local/share/railcheck/railcheck.db)",
     .own = true},
    {"label", 0, RUNS, OPTION_TEXT, AT(label), "TEXT", "a name for the campaign"},
    {"config", 0, RUNS, OPTION_PATH, AT(config), "FILE",
     "options as `name = value` lines; the command line wins", .own = true},
    {"help", 'h', ALL, OPTION_FLAG, AT(help), NULL, "show this", .own = true},
    {NULL},
};
// clang-format on
