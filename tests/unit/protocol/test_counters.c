#include "protocol/counters.h"
#include "tests/unit/protocol/scratch.h"

static void only_changes_meters_and_losses_are_sent_again(void **state)
{
    struct counter opened[] = {{"link_downed", 1},
                               {"port_rcv_data", 9},
                               {"out_of_sequence", 7},
                               {"symbol_error", 255},
                               {"rx_crc_errors", 0}};
    const struct counter read[] = {{"link_downed", 2},
                                   {"port_rcv_data", 9},
                                   {"out_of_sequence", 0},
                                   {"symbol_error", 255},
                                   {"np_cnp_sent", 0}};
    struct counters now = {0};
    struct buffer sent = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(read); i++)
        *APPEND(now.items, now.count) = (struct counter){xstrdup(read[i].name), read[i].value};
    counters_keep_changed(&now, &(struct counters){opened, COUNT_OF(opened)});
    for (size_t i = 0; i < now.count; i++)
        buffer_printf(&sent, "%s=%d ", now.items[i].name, (int)now.items[i].value);
    assert_taken(buffer_take(&sent),
                 "link_downed=2 port_rcv_data=9 out_of_sequence=0 np_cnp_sent=0 rx_crc_errors=-1 ");
    schema_free(&counters_schema, &now);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_changes_meters_and_losses_are_sent_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
