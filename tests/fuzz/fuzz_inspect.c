/* What lldpcli, lldptool, smpquery and wpa_cli print. The linker puts the input in their place. */
#include <errno.h>
#include <string.h>

#include "agent/discover/neighbours.h"
#include "tests/fuzz/fuzz.h"

static char *printed;
static bool has_lldpd;

struct strings __wrap_inspect_each(struct inspector *inspector, const char *program,
                                   const char *line, const struct strings *items)
{
    struct strings answers = {0};

    (void)inspector, (void)program, (void)line;
    for (size_t i = 0; i < items->count; i++)
        strings_add(&answers, printed);
    return answers;
}

int __wrap_inspect_access(const struct inspector *inspector, const char *format, ...)
{
    (void)inspector;
    return strstr(format, "lldpd.socket") && !has_lldpd ? ENOENT : 0;
}

static void make_node(struct node_facts *node)
{
    struct hca_facts *hca;

    schema_init(&node_facts_schema, node);
    hca = APPEND(node->hcas, node->hca_count);
    hca->name = xstrdup("mlx5_0");
    *APPEND(hca->ports, hca->port_count) =
        (struct port_facts){1, PORT_ACTIVE, .link_layer = LINK_ETHERNET};
    *APPEND(hca->ports, hca->port_count) =
        (struct port_facts){2, PORT_ACTIVE, .link_layer = LINK_INFINIBAND};
    strings_add(&hca->ports[0].netdevs, "eth1");
    APPEND(node->netdevs, node->netdev_count)->name = xstrdup("eth1");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    printed = fuzz_text(data, size);
    for (int turn = 0; turn < 2; turn++) {
        struct inspector inspector = {.root = ""};
        struct node_facts node;

        has_lldpd = turn;
        make_node(&node);
        inspect_lldp(&inspector, &node);
        inspect_infiniband(&inspector, &node);
        inspect_dot1x(&inspector, &node);
        fuzz_assert_sendable(&node_facts_schema, &node);
    }
    free(printed);
    return 0;
}
