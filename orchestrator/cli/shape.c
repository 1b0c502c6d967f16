/* Options that come from the config file of the nodes' shape. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/command.h"

#define SHAPE_SUFFIX ".conf"

static void list_shapes(const char *folder, struct strings *out)
{
    DIR *dir = opendir(folder);

    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        const char *suffix = strrchr(entry->d_name, '.');

        if (text_equal(suffix, SHAPE_SUFFIX))
            strings_addf(out, "%.*s", (int)(suffix - entry->d_name), entry->d_name);
    }
    if (dir)
        closedir(dir);
    strings_sort(out);
}

static const char *find_shape(const struct strings *known, const char *name)
{
    for (size_t i = 0; i < known->count; i++)
        if (strcasecmp(known->items[i], name) == 0)
            return known->items[i];
    return NULL;
}

/* The one shape of the nodes, or NULL. One set of options cannot fit several. */
static const char *shape_of(const struct roster *roster, const struct strings *known)
{
    const char *shape = NULL;

    for (size_t i = 0; i < roster->node_count; i++) {
        const char *own = roster->nodes[i].shape;

        if (own && shape && !text_equal(own, shape)) {
            if (find_shape(known, own) || find_shape(known, shape))
                fputs("the nodes have several shapes, so no shape's floors apply; test each shape "
                      "by itself to have them\n",
                      stderr);
            return NULL;
        }
        shape = own ? own : shape;
    }
    return shape ? find_shape(known, shape) : NULL;
}

static bool is_given(const struct options *options, const char *name)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < options->inherited.count; i++)
        if (text_starts_with(options->inherited.items[i], name) &&
            options->inherited.items[i][length] == '=')
            return true;
    return false;
}

static int apply_file(struct options *options, const char *folder, const char *shape,
                      struct error *err)
{
    char *path = xasprintf("%s/%s" SHAPE_SUFFIX, folder, shape);
    struct given all = {0}, open = {0};
    int status = given_from_config(COMMAND_RUN, path, &all, err);

    for (size_t i = 0; i < all.count; i++)
        if (!is_given(options, all.settings[i].spec->name))
            *APPEND(open.settings, open.count) = all.settings[i];
    if (status == 0)
        status = options_apply(options, &open, err);
    if (status == 0 && open.count)
        fprintf(stderr, "using the options of shape %s\n", shape);
    free(open.settings);
    given_free(&all);
    free(path);
    return status;
}

int command_apply_shape(struct options *options, const struct roster *roster, struct error *err)
{
    struct strings known = {0};
    const char *shape;
    char *folder;
    int status = 0;

    if (text_equal(options->shape, "none"))
        return 0;
    if (command_installed_path("share/railcheck/shapes", &folder, err) < 0)
        return -1;
    list_shapes(folder, &known);
    shape = options->shape ? find_shape(&known, options->shape) : shape_of(roster, &known);
    if (shape) {
        status = apply_file(options, folder, shape, err);
    } else if (options->shape) {
        char *names = strings_join(&known, ", ");

        status = error_set(err, "--shape: '%.80s' is not one of %s, none", options->shape, names);
        free(names);
    }
    strings_free(&known);
    free(folder);
    return status;
}
