#include "options/table.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

#include "db/status.h"
#include "model/roster.h"
#include "protocol/rdma.h"

#define AT(member) offsetof(struct options, member)

enum {
    RUNS = COMMAND_RUN | COMMAND_RERUN,
    VISITS = RUNS | COMMAND_CLEANUP,
    REPORTS = RUNS | COMMAND_REPORT,
    NODES = RUNS | COMMAND_INVENTORY,
    LISTINGS = COMMAND_HISTORY | COMMAND_DIFF | COMMAND_EXCLUDE | COMMAND_INVENTORY |
               COMMAND_CLEANUP | COMMAND_PRUNE | COMMAND_CLOSE,
    ALL = REPORTS | LISTINGS | COMMAND_STATUS,
    DAY_S = 86400,
};

static const char *const via_names[] = {"auto", "libssh2", "ssh", "slurm", "kubectl", NULL};
static const char *const listing_format_names[] = {"text", "json", "csv", NULL};
static const char *const host_keys_names[] = {"auto", "accept-new", "strict", NULL};
static const char *const select_names[] = {"first", "last", NULL};
static const char *const retry_on_names[] = {"any", "dead", NULL};
static const char *const memory_names[] = {"host", "gpu", "gpu-host", NULL};
static const char *const pairing_names[] = {"adjacent", "random", "across", "within", "all", NULL};

// clang-format off
const struct option_spec option_specs[] = {
    {"nodelist", 'w', NODES, OPTION_TEXTS, AT(nodes.added), "HOSTLIST",
     "add these nodes, such as gpu[01-16,20]; a rerun tests only these", .heading = "Nodes",
     .classes = CLASS_NOT_STORED},
    {"exclude", 'x', NODES, OPTION_TEXTS, AT(nodes.removed), "HOSTLIST", "leave these nodes out",
     .classes = CLASS_NARROWS},
    {"partners", 0, NODES, OPTION_TEXTS, AT(nodes.partners), "HOSTLIST",
     "nodes that serve as partners and are not judged", .classes = CLASS_NARROWS},
    {"topology", 0, NODES, OPTION_PATH, AT(nodes.topology), "FILE",
     "take the switch groups from Slurm's topology.conf", .classes = CLASS_NOT_STORED},
    {"test-excluded", 0, RUNS, OPTION_FLAG, AT(settings.test_excluded), NULL,
     "ignore standing exclusions"},

    {"provider", 0, NODES, OPTION_TEXT, AT(provision.provider), "NAME|PATH",
     "turns instance IDs into nodes (default: oci for OCIDs)", .heading = "Providers",
     .classes = CLASS_MAY_BE_PATH},
    {"provider-option", 0, VISITS, OPTION_TEXTS, AT(provision.options), "KEY=VALUE",
     "passed to the provider; may be repeated", .classes = CLASS_KEYED | CLASS_SECRET},
    {"secondary-vnic", 0, RUNS, OPTION_TEXT, AT(provision.subnet), "SUBNET",
     "give each node a configured secondary VNIC there", .classes = CLASS_VERDICT | CLASS_FIGURES},
    {"launch", 0, RUNS, OPTION_INT, AT(provision.launch), "N",
     "have the provider allocate N nodes for this campaign", NULL, 1, ROSTER_NODES_MAX,
     .classes = CLASS_NOT_STORED},
    {"keep", 0, RUNS, OPTION_FLAG, AT(provision.keep), NULL,
     "leave agents, logs, VNICs and launched nodes until railcheck cleanup",
     .classes = CLASS_NOT_STORED},
    {"provider-timeout", 0, VISITS, OPTION_SECONDS, AT(provision.timeout_ms), "SECONDS",
     "limit for one call of the provider (default: 600, and 3600 to launch)", NULL, 0.1, DAY_S},
    {"provider-fanout", 0, VISITS, OPTION_INT, AT(provision.fanout), "N",
     "calls of the provider at once", "16", 1, 1024},

    {"user", 'l', VISITS, OPTION_TEXT, AT(login.user), "NAME",
     "log in as this user (default: what ssh would use)", .heading = "Logins"},
    {"identity", 'i', VISITS, OPTION_PATHS, AT(login.identities), "FILE",
     "a private key; may be repeated"},
    {"port", 'p', VISITS, OPTION_INT, AT(login.port), "N", "the SSH port", NULL, 1, 65535},
    {"jump", 'J', VISITS, OPTION_TEXT, AT(login.jump), "HOST", "log in through this jump host"},
    {"ssh-config", 'F', VISITS, OPTION_PATH, AT(login.ssh_config), "FILE", "ssh's configuration",
     .unset = "none"},
    {"known-hosts", 0, VISITS, OPTION_PATH, AT(login.known_hosts), "FILE",
     "the host keys (default: ssh's files)"},
    {"host-keys", 0, VISITS, OPTION_CHOICE, AT(login.host_keys), "POLICY",
     "for unknown hosts; auto is strict where ssh_config is", "auto", .names = host_keys_names},
    {"no-sudo", 0, VISITS, OPTION_FLAG, AT(settings.no_sudo), NULL,
     "never try sudo on a node, and skip what needs root"},
    {"via", 0, VISITS, OPTION_CHOICE, AT(login.via), "WAY", "how agents are reached", "auto",
     .names = via_names},
    {"fanout", 'f', VISITS, OPTION_INT, AT(login.fanout), "N", "logins in progress at once", "64",
     1, ROSTER_NODES_MAX},
    {"connect-timeout", 0, VISITS, OPTION_SECONDS, AT(login.connect_timeout_ms), "SECONDS",
     "limit for one login, and for an agent's silence", "20", 0.1, DAY_S},
    {"boot-timeout", 0, VISITS, OPTION_SECONDS, AT(login.boot_timeout_ms), "SECONDS",
     "limit for a launched node to take a login, and for a pod to be Ready", "600", 0, DAY_S},
    {"agent", 0, VISITS, OPTION_PATH, AT(login.agent_path), "FILE",
     "the agent to upload (default: the one beside railcheck)", .classes = CLASS_NOT_STORED},
    {"selector", 0, VISITS, OPTION_TEXT, AT(login.kube.selector), "LABELS",
     "for --via kubectl: test the pods with these labels"},
    {"namespace", 0, VISITS, OPTION_TEXT, AT(login.kube.namespace), "NAME",
     "for --via kubectl: the pods' namespace"},
    {"container", 0, VISITS, OPTION_TEXT, AT(login.kube.container), "NAME",
     "for --via kubectl: the container to run in"},
    {"context", 0, VISITS, OPTION_TEXT, AT(login.kube.context), "NAME",
     "for --via kubectl: the kubeconfig context"},

    {"checks", 0, RUNS, OPTION_CHECKS, AT(settings), "LIST",
     "run and require these, or change the default as in +tcp,-ping "
     "(default: all but tcp, rdmacm and ucx)", .names = check_names,
     .heading = "What is tested", .classes = CLASS_NARROWS | CLASS_VERDICT},
    {"hca", 0, RUNS, OPTION_NAMES, AT(settings.hcas), "LIST",
     "test only these HCAs (default: every rail)", .unset = "",
     .classes = CLASS_NARROWS | CLASS_LIMIT | CLASS_VERDICT | CLASS_FIGURES | CLASS_BANDWIDTH},
    {"exclude-hca", 0, RUNS, OPTION_NAMES, AT(settings.excluded_hcas), "LIST",
     "never test these HCAs", .unset = "",
     .classes = CLASS_NARROWS | CLASS_LIMIT | CLASS_VERDICT | CLASS_FIGURES | CLASS_BANDWIDTH},
    {"rails", 0, RUNS, OPTION_INT, AT(settings.rails), "N",
     "a pair needs N working rails, or all (the default)", NULL, 1, RDMA_RAILS_MAX, .unset = "all",
     .classes = CLASS_NARROWS | CLASS_LIMIT | CLASS_VERDICT | CLASS_FIGURES | CLASS_BANDWIDTH},
    {"select", 0, RUNS, OPTION_CHOICE, AT(settings.select), "END",
     "the end of the common rails to take them from", "first", .names = select_names,
     .classes = CLASS_NARROWS | CLASS_VERDICT | CLASS_FIGURES},
    {"attempts", 0, RUNS, OPTION_INT, AT(settings.attempts), "N",
     "tries per pair, with failed HCAs excluded", "3", 1, RDMA_RAILS_MAX,
     .classes = CLASS_NARROWS | CLASS_VERDICT},
    {"retry-on", 0, RUNS, OPTION_CHOICE, AT(settings.retry_on), "FAILURES",
     "which failures a spare rail may make up for", "any", .names = retry_on_names,
     .classes = CLASS_NARROWS | CLASS_VERDICT},
    {"pairing", 0, RUNS, OPTION_CHOICE, AT(settings.pairing), "WAY",
     "the first pairs; across and within refer to switch groups", "adjacent",
     .names = pairing_names, .classes = CLASS_NARROWS | CLASS_VERDICT | CLASS_FIGURES},
    {"seed", 0, RUNS, OPTION_INT, AT(settings.seed), "N", "for pairs that are drawn at random", "1",
     0, INT_MAX, .classes = CLASS_VERDICT},
    {"max-pairs", 0, RUNS, OPTION_INT, AT(settings.max_pairs), "N",
     "pairs measuring at once (default: all)", NULL, 1, ROSTER_NODES_MAX, .classes = CLASS_FIGURES},
    {"timeout", 0, RUNS, OPTION_SECONDS, AT(settings.timeout_ms), "SECONDS",
     "limit for one attempt of a pair", "600", 1, 7 * DAY_S},

    {"force", 0, VISITS, OPTION_FLAG, AT(settings.force), NULL, "load even nodes that are in use",
     .heading = "On a live cluster", .classes = CLASS_NOT_INHERITED | CLASS_FIGURES},
    {"daemons", 0, RUNS, OPTION_PATTERNS, AT(settings.daemons), "LIST",
     "further processes that hold HCAs or GPUs all day and are no job"},
    {"passive", 0, RUNS, OPTION_FLAG, AT(settings.passive), NULL,
     "send no traffic: compare the nodes and sample their counters",
     .classes = CLASS_NARROWS | CLASS_VERDICT},
    {"max-crossing", 0, RUNS, OPTION_INT, AT(settings.max_crossing), "N",
     "pairs that cross between switch groups in a survey (default: all)", "0", 0, ROSTER_NODES_MAX,
     .classes = CLASS_NARROWS | CLASS_VERDICT | CLASS_FIGURES},
    {"wait-ready", 0, RUNS, OPTION_TIME, AT(settings.wait_ready_ms), "TIME",
     "wait so long for ports, addresses and 802.1X", NULL, 0, DAY_S},
    {"soak", 0, RUNS, OPTION_TIME, AT(settings.soak_ms), "TIME",
     "keep the load up so long, and judge the worst interval", NULL, 0, 7 * DAY_S,
     .classes = CLASS_NARROWS | CLASS_VERDICT},
    {"deadline", 0, RUNS, OPTION_TIME, AT(settings.deadline_ms), "TIME",
     "end the whole campaign by then, such as 90s or 30m", NULL, 0, 14 * DAY_S,
     .classes = CLASS_NARROWS},

    {"expect", 0, RUNS, OPTION_EXPECT, AT(settings.expect), "KEY=VALUE,...",
     "needed: rails, rate, firmware, ofed, kernel, mtu, memlock, gpus, tools",
     .heading = "What a pass means", .classes = CLASS_NARROWS | CLASS_VERDICT},
    {"baseline", 0, RUNS, OPTION_PATH, AT(baseline), "REPORT.json",
     "each node must have what those of this report had; none takes it back", .unset = "none",
     .classes = CLASS_NARROWS | CLASS_VERDICT},
    {"shape", 0, RUNS, OPTION_TEXT, AT(shape), "NAME",
     "start from this shape's options, or none (default: the provider's shape)",
     .classes = CLASS_NARROWS | CLASS_VERDICT},
    {"fail-on", 0, RUNS, OPTION_CHOICE, AT(settings.fail_on), "SEVERITY",
     "the least severity that fails a campaign", "fault", .names = severity_names,
     .classes = CLASS_NARROWS | CLASS_VERDICT},

    {"min-gbps", 0, RUNS, OPTION_REAL, AT(settings.min_gbps), "X",
     "floor for each rail (default: --min-share of its ceiling)", NULL, 0, 100000,
     .heading = "Gates (0 turns one off)", .classes = CLASS_NARROWS | CLASS_VERDICT},
    {"min-share", 0, RUNS, OPTION_REAL, AT(settings.min_share), "R",
     "floor as a share of the port's rate, or of its part of a shared PCIe link (default: 0.6)",
     NULL, 0, 1, .classes = CLASS_NARROWS | CLASS_VERDICT},
    {"min-ratio", 0, RUNS, OPTION_REAL, AT(settings.min_ratio), "R",
     "floor against the pair's best similar rail and the fleet's median", "0.75", 0, 1,
     .classes = CLASS_NARROWS | CLASS_VERDICT},
    {"warn-ratio", 0, RUNS, OPTION_REAL, AT(settings.warn_ratio), "R",
     "warn of a rail that is under this share of the fleet's median", "0.93", 0, 1,
     .classes = CLASS_NARROWS | CLASS_VERDICT},
    {"max-latency-us", 0, RUNS, OPTION_REAL, AT(settings.max_latency_us), "X",
     "limit for a rail's median latency", "0", 0, 1e9, .classes = CLASS_NARROWS | CLASS_VERDICT},
    {"tcp-min-gbps", 0, RUNS, OPTION_REAL, AT(settings.tcp_min_gbps), "X",
     "floor for iperf3 and tcp (default: 56% of the interface's speed)", NULL, 0, 100000,
     .classes = CLASS_NARROWS | CLASS_VERDICT},

    {"size", 0, RUNS, OPTION_BYTES, AT(settings.size_bytes), "BYTES",
     "buffer per rail; takes K, M, G", "16M", RDMA_SIZE_MIN, 0x1p36, .heading = "Transfers",
     .classes = CLASS_NARROWS | CLASS_VERDICT | CLASS_FIGURES | CLASS_BANDWIDTH},
    {"duration", 0, RUNS, OPTION_SECONDS, AT(settings.duration_ms), "SECONDS",
     "length of each timed transfer (default: until its figure is steady)", NULL, 0.01, 3600,
     .classes = CLASS_NARROWS | CLASS_VERDICT | CLASS_FIGURES},
    {"memory", 0, RUNS, OPTION_CHOICE, AT(settings.memory), "WHERE",
     "where the buffers of the two ends live", "host", .names = memory_names,
     .classes = CLASS_NARROWS | CLASS_VERDICT | CLASS_FIGURES | CLASS_BANDWIDTH},
    {"gid-index", 0, RUNS, OPTION_INT, AT(settings.gid_index), "N",
     "the GID to use (default: chosen for each port)", NULL, 0, 255,
     .classes = CLASS_VERDICT | CLASS_FIGURES},
    {"tos", 0, RUNS, OPTION_INT, AT(settings.tos), "N", "RoCE type of service", NULL, 0, 255,
     .classes = CLASS_VERDICT | CLASS_FIGURES},
    {"sl", 0, RUNS, OPTION_INT, AT(settings.sl), "N", "service level", NULL, 0, 15,
     .classes = CLASS_VERDICT | CLASS_FIGURES},
    {"pkey", 0, RUNS, OPTION_HEX, AT(settings.pkey), "HEX", "InfiniBand partition", NULL, 1, 0xffff,
     .classes = CLASS_VERDICT | CLASS_FIGURES},
    {"qps", 0, RUNS, OPTION_INT, AT(settings.qps), "N", "queue pairs per rail", "4",
     1, RDMA_QPS_MAX, .classes = CLASS_NARROWS | CLASS_VERDICT | CLASS_FIGURES | CLASS_BANDWIDTH},

    {"node", 0, COMMAND_HISTORY, OPTION_TEXT, AT(filter.node), "ID",
     "list the measurements of this node", .heading = "Filters"},
    {"hca", 0, COMMAND_HISTORY, OPTION_TEXT, AT(filter.hca), "NAME",
     "list the measurements of this HCA"},
    {"check", 0, COMMAND_HISTORY, OPTION_SET, AT(filter.checks), "LIST",
     "list the measurements of these checks", .names = check_names},
    {"status", 0, COMMAND_HISTORY, OPTION_TEXT, AT(filter.status), "STATUS",
     "only campaigns or measurements with this status"},
    {"since", 0, COMMAND_HISTORY, OPTION_TEXT, AT(filter.since), "DATE",
     "from this time on, such as 2026-03-01 or 7d"},
    {"until", 0, COMMAND_HISTORY, OPTION_TEXT, AT(filter.until), "DATE", "up to this time"},
    {"label", 0, COMMAND_HISTORY, OPTION_TEXT, AT(filter.label), "TEXT",
     "only campaigns with this label"},
    {"worst", 0, COMMAND_HISTORY, OPTION_FLAG, AT(filter.worst), NULL,
     "rank the nodes and HCAs that fail most often, or are flaky"},
    {"limit", 0, COMMAND_HISTORY, OPTION_INT, AT(filter.limit), "N", "only the latest N", "1000",
     1, 1000000},

    {"nodelist", 'w', COMMAND_STATUS, OPTION_TEXTS, AT(nodes.added), "HOSTLIST",
     "only these nodes (default: all that a campaign has had)", .heading = "Filters"},
    {"status", 0, COMMAND_STATUS, OPTION_SET, AT(style.statuses), "LIST",
     "only nodes with these statuses (default: all, and in a hostlist bad)",
     .names = present_status_names},

    {"before", 0, COMMAND_PRUNE, OPTION_TEXT, AT(prune.before), "DATE",
     "delete the campaigns from before this time, such as 2026-03-01 or 90d",
     .heading = "What to delete"},
    {"keep-last", 0, COMMAND_PRUNE, OPTION_INT, AT(prune.keep_last), "N",
     "keep the latest N campaigns", NULL, 0, INT_MAX},

    {"format", 0, REPORTS, OPTION_CHOICE, AT(style.format), "FORMAT", "of the report", "text",
     .names = format_names, .heading = "General", .classes = CLASS_NOT_STORED | CLASS_NO_SETTING},
    {"format", 0, LISTINGS, OPTION_CHOICE, AT(style.format), "FORMAT", "of the results", "text",
     .names = listing_format_names, .heading = "General"},
    {"format", 0, COMMAND_STATUS, OPTION_CHOICE, AT(style.format), "FORMAT",
     "of the results; not html or junit", "text", .names = format_names, .heading = "General"},
    {"output", 'o', REPORTS, OPTION_TEXTS, AT(outputs), "[FORMAT=]FILE",
     "also write the report to a file; may be repeated",
     .classes = CLASS_NOT_STORED | CLASS_NO_SETTING},
    {"status", 0, REPORTS, OPTION_SET, AT(style.statuses), "LIST",
     "the nodes of a hostlist (default: bad)", .names = node_status_names,
     .classes = CLASS_NOT_STORED | CLASS_NO_SETTING},
    {"verbose", 'v', COMMAND_DIFF, OPTION_FLAG, AT(style.verbose), NULL,
     "every change and figure, with none folded"},
    {"verbose", 'v', REPORTS, OPTION_FLAG, AT(style.verbose), NULL,
     "every finding, pair and measurement, not just one screen",
     .classes = CLASS_NOT_STORED | CLASS_NO_SETTING},
    {"verbose", 'v', COMMAND_STATUS, OPTION_FLAG, AT(style.verbose), NULL,
     "every open finding, not just one screen"},
    {"db", 0, ALL & ~COMMAND_INVENTORY, OPTION_PATH, AT(db), "FILE",
     "the database (default: $RAILCHECK_DB, else ~/.local/share/railcheck/railcheck.db)",
     .classes = CLASS_NOT_STORED | CLASS_NO_SETTING},
    {"label", 0, RUNS, OPTION_TEXT, AT(label), "TEXT", "a name for the campaign"},
    {"reason", 0, COMMAND_EXCLUDE, OPTION_TEXT, AT(reason), "TEXT", "why it is left out"},
    {"reason", 0, COMMAND_CLOSE, OPTION_TEXT, AT(reason), "TEXT",
     "why they need no retest; history keeps it"},
    {"dry-run", 0, RUNS | COMMAND_CLEANUP | COMMAND_PRUNE, OPTION_FLAG, AT(dry_run), NULL,
     "say what would be done, and do none of it", .classes = CLASS_NOT_STORED},
    {"config", 0, RUNS, OPTION_PATHS, AT(configs), "FILE",
     "options as `name = value` lines; a later file wins, and the command line",
     .classes = CLASS_NOT_STORED | CLASS_NOT_IN_CONFIG},
    {"help", 'h', ALL, OPTION_FLAG, AT(help), NULL, "show this",
     .classes = CLASS_NOT_STORED | CLASS_NO_SETTING | CLASS_NOT_IN_CONFIG},
    {NULL},
};
// clang-format on

bool option_is_list(const struct option_spec *spec)
{
    enum option_type type = spec->type;

    return type == OPTION_SET || type == OPTION_NAMES || type == OPTION_PATTERNS ||
           type == OPTION_PATHS || type == OPTION_TEXTS || type == OPTION_CHECKS ||
           type == OPTION_EXPECT;
}

bool option_is_unset(const struct option_spec *spec, const char *value)
{
    if (!spec->unset)
        return false;
    return (spec->type == OPTION_PATH ? strcmp : strcasecmp)(value, spec->unset) == 0;
}

void options_bearing_on_figures(struct strings *names)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        if (spec->classes & CLASS_FIGURES)
            strings_add(names, spec->name);
}
