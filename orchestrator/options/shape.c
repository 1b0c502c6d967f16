#include "options/shape.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/file.h"
#include "model/terms.h"
#include "options/values.h"

#define SHAPES "share/railcheck/shapes"
#define SHAPE_SUFFIX ".conf"

/* A program that was copied by itself has none. */
static int list_installed(struct strings *out, struct error *err)
{
    char *folder;
    DIR *dir;
    int status = 0;

    if (file_installed_path(SHAPES, &folder, err) < 0)
        return -1;
    dir = opendir(folder);
    if (!dir && errno != ENOENT)
        status = error_errno(err, errno, "cannot read the shapes in %s", folder);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        const char *suffix = strrchr(entry->d_name, '.');

        if (text_equal(suffix, SHAPE_SUFFIX))
            strings_addf(out, "%.*s", (int)(suffix - entry->d_name), entry->d_name);
    }
    if (dir)
        closedir(dir);
    free(folder);
    strings_sort(out);
    return status;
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
        const struct roster_node *node = &roster->nodes[i];
        const char *own = node->shape ? node->shape : "unknown";

        if (!node->shape && (node->partner || node->provision_error))
            continue;
        if (shape && !text_equal(own, shape)) {
            if (find_shape(known, own) || find_shape(known, shape))
                fputs(
                    "the nodes have several shapes, or some have none, so no shape's floors apply; "
                    "test each shape by itself, or give --shape\n",
                    stderr);
            return NULL;
        }
        shape = own;
    }
    if (shape && !known->count && roster->nodes[0].shape)
        fputs("no shapes are installed with this railcheck, so no shape's floors apply\n", stderr);
    return shape ? find_shape(known, shape) : NULL;
}

static int read_shape(const char *shape, struct given *out, struct error *err)
{
    char *folder, *path;
    int status;

    if (file_installed_path(SHAPES, &folder, err) < 0)
        return -1;
    path = xasprintf("%s/%s" SHAPE_SUFFIX, folder, shape);
    status = given_from_config(COMMAND_RUN, path, out, err);
    free(path);
    free(folder);
    return status;
}

/* The user's keys follow the shape's and so win, but asking for a firmware does not waive a rate.
 */
static void merge_expectations(const struct given_option *shaped, const struct strings *given,
                               struct given *open)
{
    for (size_t i = 0; i < given->count; i++)
        if (text_equal(terms_value_in(given->items[i], "expect"), shaped->value))
            return;
    *APPEND(open->options, open->count) = *shaped;
    for (size_t i = 0; i < given->count; i++)
        if (terms_value_in(given->items[i], "expect"))
            *APPEND(open->options, open->count) = (struct given_option){
                shaped->spec, strchr(given->items[i], '=') + 1, shaped->origin};
}

static int apply_file(struct options *options, const char *shape, struct error *err)
{
    struct given all = {0}, open = {0};
    struct strings given = {0};
    int status = read_shape(shape, &all, err);

    strings_add_all(&given, &options->inherited);
    for (size_t i = 0; i < all.count; i++)
        if (all.options[i].spec->type == OPTION_EXPECT)
            merge_expectations(&all.options[i], &given, &open);
        else if (!terms_value(&given, all.options[i].spec->name))
            *APPEND(open.options, open.count) = all.options[i];
    if (status == 0)
        status = options_apply(options, &open, err);
    if (status == 0 && open.count)
        fprintf(stderr, "using the options of shape %s\n", shape);
    if (!terms_value(&given, "shape")) /* so that a rerun can take them back */
        strings_addf(&options->inherited, "shape=%s", shape);
    free(open.options);
    given_free(&all);
    strings_free(&given);
    return status;
}

static bool is_in_file(const struct given *file, const char *entry)
{
    for (size_t i = 0; i < file->count; i++)
        if (text_equal(terms_value_in(entry, file->options[i].spec->name), file->options[i].value))
            return true;
    return false;
}

int shape_forget(struct strings *stored, struct error *err)
{
    const char *name = terms_value(stored, "shape"), *shape;
    struct strings known = {0}, own = {0};
    struct given file = {0};
    int status = list_installed(&known, err);

    if (name && (shape = find_shape(&known, name)))
        status = read_shape(shape, &file, err);
    for (size_t i = 0; i < stored->count; i++)
        if (!is_in_file(&file, stored->items[i]))
            strings_add(&own, stored->items[i]);
    strings_free(stored);
    *stored = own;
    given_free(&file);
    strings_free(&known);
    return status;
}

int shape_apply(struct options *options, const struct roster *roster, struct error *err)
{
    struct strings known = {0};
    const char *shape;
    int status = 0;

    if (text_equal(options->shape, "none"))
        return 0;
    if (list_installed(&known, err) < 0)
        return -1;
    shape = options->shape ? find_shape(&known, options->shape) : shape_of(roster, &known);
    if (shape) {
        status = apply_file(options, shape, err);
    } else if (options->shape) {
        char *names = strings_join(&known, ", ");

        status = error_set(err, "--shape: '%.80s' is not one of %s, none", options->shape, names);
        free(names);
    }
    strings_free(&known);
    return status;
}
