#include "transport/algorithms.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

/* libssh2 1.10 would drop the names that it lacks itself, but with an overlapping memcpy. */
static bool prefer(LIBSSH2_SESSION *session, int method, const char *list, const char *extra)
{
    const char **supported = NULL;
    struct buffer common = {0};
    char *names;
    int count;
    bool chosen;

    if (!list)
        return true;
    names = xasprintf("%s,%s", list, extra);
    count = libssh2_session_supported_algs(session, method, &supported);
    for (char *rest = names; rest;) {
        const char *name = strsep(&rest, ",");

        for (int i = 0; i < count; i++)
            if (text_equal(name, supported[i]))
                buffer_printf(&common, "%s%s", common.length ? "," : "", name);
    }
    chosen = common.length && libssh2_session_method_pref(session, method, common.data) == 0;
    if (count > 0)
        libssh2_free(session, supported);
    buffer_free(&common);
    free(names);
    return chosen;
}

bool algorithms_choose(LIBSSH2_SESSION *session, const struct settings *settings,
                       const char *host_key_algorithms)
{
    /* libssh2 1.11.0 learns which RSA signatures a server takes only if this is in the list. */
    return prefer(session, LIBSSH2_METHOD_KEX, settings->key_exchanges, "ext-info-c") &&
           prefer(session, LIBSSH2_METHOD_HOSTKEY, host_key_algorithms, "") &&
           prefer(session, LIBSSH2_METHOD_CRYPT_CS, settings->ciphers, "") &&
           prefer(session, LIBSSH2_METHOD_CRYPT_SC, settings->ciphers, "") &&
           prefer(session, LIBSSH2_METHOD_MAC_CS, settings->macs, "") &&
           prefer(session, LIBSSH2_METHOD_MAC_SC, settings->macs, "");
}
