/* Shell scripts in the place of programs, in a folder that is all of PATH. */
#pragma once

#include <sys/types.h>

#include "agent/os/process.h"
#include "common/alloc.h"
#include "common/text.h"
#include "tests/unit/unit.h"

#define STAND_IN_TEST(test) cmocka_unit_test_setup_teardown(test, stand_in_setup, stand_in_teardown)

/* A limit that only a fault reaches. */
enum {
    PATIENCE_MS = 60000
};

/* The folder starts with a sudo that runs its command as it is. */
int stand_in_setup(void **state);
int stand_in_teardown(void **state);

const char *stand_in_folder(void);

/* The script finds its folder in $here, and the system's programs on its own PATH. */
void stand_in(const char *name, const char *format, ...) PRINTF_LIKE(2, 3);
void stand_in_prints(const char *name, const char *output);

/* A file of that folder, or "". The caller frees it. */
char *stand_in_file(const char *name);

/* Makes a test that runs as root look like an ordinary user until its end. */
void stand_in_leave_root(void);

/* Waits until the process is gone or a zombie. */
void assert_dies(pid_t pid);
