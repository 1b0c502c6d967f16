#include <signal.h>
#include <stdbool.h>

#include "common/stop_signals.h"
#include "tests/unit/unit.h"

static bool stops_a_campaign(int number)
{
    for (size_t i = 0; i < STOP_SIGNAL_COUNT; i++)
        if (stop_signal_at(i) == number)
            return true;
    return false;
}

/* A shell ignores SIGINT for all that it starts in the background, which asks for nothing. */
static void only_nohup_keeps_a_signal_from_stopping_a_campaign(void **state)
{
    (void)state;
    signal(SIGHUP, SIG_DFL);
    assert_true(stops_a_campaign(SIGHUP));
    signal(SIGHUP, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    assert_false(stops_a_campaign(SIGHUP));
    assert_true(stops_a_campaign(SIGINT));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_nohup_keeps_a_signal_from_stopping_a_campaign),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
