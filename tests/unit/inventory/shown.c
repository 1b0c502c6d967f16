#include "tests/unit/inventory/shown.h"

enum naming_rule shown_rule;

static void add_field(struct buffer *out, const char *label, const char *value)
{
    if (value)
        buffer_printf(out, "%s%s", label, value);
}

char *shown(struct roster *roster)
{
    struct buffer out = {0};

    for (size_t i = 0; i < roster->node_count; i++) {
        const struct roster_node *n = &roster->nodes[i];

        add_field(&out, i ? "; " : "", n->id);
        add_field(&out, ">", text_equal(n->id, n->host) ? NULL : n->host);
        add_field(&out, " u=", n->user);
        if (n->port)
            buffer_printf(&out, " p=%d", n->port);
        add_field(&out, " g=", n->group);
        add_field(&out, " n=", n->name);
        add_field(&out, " s=", n->shape);
        add_field(&out, " ", n->partner ? "partner" : NULL);
    }
    roster_free(roster);
    return buffer_take(&out);
}

char *read_hosts(void)
{
    struct inventory_remarks remarks = {0};
    struct roster roster;
    struct error err;
    int status = inventory_read("hosts", shown_rule, &roster, &remarks, &err);

    strings_free(&remarks.notes);
    if (status == 0)
        return shown(&roster);
    assert_int_equal(roster.node_count, 0);
    return xasprintf("refused: %s", err.text);
}

/* Goes on after a failure, so that one run shows them all. */
static void assert_each(const struct example *examples, size_t count, bool refused)
{
    size_t wrong = 0;

    for (const struct example *example = examples; example < examples + count; example++) {
        char *got;

        scratch_write("hosts", example->text);
        got = read_hosts();
        if (refused ? !text_starts_with(got, "refused: ") || !strstr(got, example->wanted)
                    : !text_equal(got, example->wanted)) {
            print_error("%.300s\n  gave: %.300s\n  not:  %s\n", example->text, got,
                        example->wanted);
            wrong++;
        }
        free(got);
    }
    assert_int_equal(wrong, 0);
}

void assert_read(const struct example *examples, size_t count)
{
    assert_each(examples, count, false);
}

void assert_refused(const struct example *examples, size_t count)
{
    assert_each(examples, count, true);
}
