/* Every reader of inventories and topologies. No name may come out that could be an option. */
#include "inventory/inventory.h"
#include "inventory/select.h"
#include "tests/fuzz/fuzz.h"

static void assert_harmless(const char *name)
{
    char *shown = name ? text_printable(name) : NULL;

    assert(!name || (*name && *name != '-' && text_equal(shown, name)));
    free(shown);
}

static void read_as_topology(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    struct roster roster;
    struct error err;

    if (inventory_from_hostlist("-w", "gpu[01-04]", NAMING_HOSTS, &roster, &err) < 0)
        abort();
    inventory_apply_topology("topology.conf", text, &roster, &err);
    roster_free(&roster);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct inventory_remarks remarks = {0};
    struct roster roster;
    struct error err;

    if (inventory_read(fuzz_file(data, size), NAMING_HOSTS, &roster, &remarks, &err) == 0) {
        for (size_t i = 0; i < roster.node_count; i++) {
            assert_harmless(roster.nodes[i].host);
            assert_harmless(roster.nodes[i].user);
            assert(roster.nodes[i].port >= 0 && roster.nodes[i].port <= UINT16_MAX);
        }
        inventory_drop_duplicates(&roster, 0, &remarks.notes);
    }
    roster_free(&roster);
    strings_free(&remarks.notes);
    read_as_topology(data, size);
    return 0;
}
