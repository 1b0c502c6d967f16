#include "cli/schedulers.h"

#include <stdlib.h>

#include "common/hostlist.h"

enum {
    NAMES_WIDTH = 200
};

bool schedulers_have_nodes(const struct options *options)
{
    const struct transport_options *login = &options->login;

    return options->provision.launch <= 0 &&
           (login->via == VIA_SLURM || (login->via == VIA_KUBECTL && login->kube.selector));
}

int schedulers_list_nodes(const struct options *options, struct roster *out, struct error *err)
{
    return options->login.via == VIA_SLURM ? slurm_list_nodes(&options->login, out, err)
                                           : kube_list_nodes(&options->login, out, err);
}

static int check_options(const struct transport_options *login, struct error *err)
{
    const char *given = login->kube.selector    ? "--selector"
                        : login->kube.namespace ? "--namespace"
                        : login->kube.container ? "--container"
                        : login->kube.context   ? "--context"
                                                : NULL;

    return given && login->via != VIA_KUBECTL ? error_set(err, "%s needs --via kubectl", given) : 0;
}

static int refuse_strays(enum via via, struct strings *ids, struct error *err)
{
    char *names = hostlist_fold(ids, NAMES_WIDTH);

    error_set(err, "%s: %s; correct the names, or leave them out with -x",
              via == VIA_SLURM ? "not in the Slurm allocation"
                               : "neither a pod that --selector chooses nor the node of one",
              names);
    free(names);
    return -1;
}

int schedulers_place_nodes(const struct options *options, enum stray_nodes strays,
                           struct roster *roster, struct error *err)
{
    const struct transport_options *login = &options->login;
    struct strings ids = {0};
    int status = strays == STRAYS_REFUSED ? check_options(login, err) : 0;

    if (status < 0 || options->provision.launch > 0)
        return status;
    if (login->via == VIA_SLURM)
        status = slurm_place_nodes(login, roster, &ids, err);
    else if (login->via == VIA_KUBECTL)
        status = kube_place_nodes(login, roster, &ids, err);
    if (status == 0 && ids.count && strays == STRAYS_REFUSED)
        status = refuse_strays(login->via, &ids, err);
    strings_free(&ids);
    return status;
}

void schedulers_note(const char *lack, const struct error *why)
{
    char *text = text_printable(why->text);

    fprintf(stderr, "going on without %s: %s\n", lack, text);
    free(text);
}
