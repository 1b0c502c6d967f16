#include "common/stop_signals.h"

#include <signal.h>

static const struct {
    int number;
    const char *reason;
} signals[STOP_SIGNAL_COUNT] = {
    {SIGINT, "stopped by SIGINT"},
    {SIGTERM, "stopped by SIGTERM"},
    {SIGHUP, "stopped by SIGHUP"},
};

int stop_signal_at(size_t place)
{
    int number = signals[place].number;
    struct sigaction present;

    if (number == SIGHUP && sigaction(number, NULL, &present) == 0 && present.sa_handler == SIG_IGN)
        return 0;
    return number;
}

const char *stop_signal_reason(int number)
{
    for (size_t i = 0; i < STOP_SIGNAL_COUNT; i++)
        if (signals[i].number == number)
            return signals[i].reason;
    return "stopped by a signal";
}
