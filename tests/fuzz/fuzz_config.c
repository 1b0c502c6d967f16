/* A --config file. What it sets is stored, and a rerun must accept that. */
#include "options/values.h"
#include "tests/fuzz/fuzz.h"

static void assert_inheritable(const struct strings *stored)
{
    struct given given = {0};
    struct options options;
    struct error err;

    options_init(&options);
    if (given_from_stored(stored, &given, &err) < 0 || options_apply(&options, &given, &err) < 0)
        abort();
    options_free(&options);
    given_free(&given);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct given given = {0};
    struct options options;
    struct error err;

    options_init(&options);
    if (given_from_config(COMMAND_RUN, fuzz_file(data, size), &given, &err) == 0 &&
        options_apply(&options, &given, &err) == 0)
        assert_inheritable(&options.inherited);
    options_free(&options);
    given_free(&given);
    return 0;
}
