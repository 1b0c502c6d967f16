/* Hostlists. Folded names go to scontrol, so they must expand to just the same names. */
#include <string.h>

#include "common/hostlist.h"
#include "tests/fuzz/fuzz.h"

enum {
    NAMES_MAX = 200
};

static bool are_hosts(const struct strings *names)
{
    for (size_t i = 0; i < names->count; i++)
        if (strpbrk(names->items[i], "[]" HOSTLIST_SEPARATORS) || strlen(names->items[i]) > 253)
            return false;
    return true;
}

static void assert_folds_back(struct strings *names)
{
    char *folded = hostlist_fold(names, 0);
    struct strings again = {0};
    struct error err;

    if (hostlist_expand(folded, NAMES_MAX, &again, &err) < 0)
        abort();
    for (size_t i = 0; i < names->count; i++)
        assert(strings_contain(&again, names->items[i]));
    for (size_t i = 0; i < again.count; i++)
        assert(strings_contain(names, again.items[i]));
    strings_free(&again);
    free(folded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    struct strings names = {0};
    struct error err;

    if (hostlist_expand(text, NAMES_MAX, &names, &err) == 0 && are_hosts(&names))
        assert_folds_back(&names);
    free(hostlist_fold(&names, 20));
    strings_free(&names);
    hostlist_expand_pattern(text, HOSTLIST_ANSIBLE, NAMES_MAX, &names, &err);
    assert(names.count <= NAMES_MAX);
    strings_free(&names);
    free(text);
    return 0;
}
