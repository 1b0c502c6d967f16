/* The report that --baseline names. */
#include "history/baseline.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct baseline baseline = {0};
    struct error err;

    baseline_read(fuzz_file(data, size), &baseline, &err);
    baseline_free(&baseline);
    return 0;
}
