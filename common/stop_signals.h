/* The signals at which a campaign stores what it has, undoes what it made, and ends. */
#pragma once

#include <stddef.h>

enum {
    STOP_SIGNAL_COUNT = 3
};

/* The number of the one at `place`, or 0 if it is to stay ignored, as SIGHUP is under nohup. */
int stop_signal_at(size_t place);

/* "stopped by SIGINT", for one of them. */
const char *stop_signal_reason(int number);
