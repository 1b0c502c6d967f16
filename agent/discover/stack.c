#include "agent/discover/stack.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

/* The caller frees them. */
static struct strings list_lower(struct folder root, const char *name)
{
    static const char prefix[] = "lower_";
    struct folder folder = sysfs_open(root, "class/net/%s", name);
    struct strings entries = sysfs_list(folder, "."), lower = {0};

    for (size_t i = 0; i < entries.count; i++)
        if (text_starts_with(entries.items[i], prefix))
            strings_add(&lower, entries.items[i] + strlen(prefix));
    strings_free(&entries);
    sysfs_close(folder);
    return lower;
}

static void walk(struct folder root, const char *name, struct strings *stack,
                 struct strings *bottom)
{
    size_t next = stack->count;

    for (strings_add(stack, name); next < stack->count; next++) {
        struct strings lower = list_lower(root, stack->items[next]);

        if (bottom && !lower.count)
            strings_add(bottom, stack->items[next]);
        for (size_t i = 0; i < lower.count; i++)
            if (!strings_contain(stack, lower.items[i]))
                strings_add(stack, lower.items[i]);
        strings_free(&lower);
    }
}

void netdev_stack(struct folder root, const char *name, struct strings *stack)
{
    walk(root, name, stack, NULL);
}

struct strings netdev_bottom(struct folder root, const char *name)
{
    struct strings stack = {0}, bottom = {0};

    walk(root, name, &stack, &bottom);
    strings_free(&stack);
    return bottom;
}

/* A bond over two cards leaves each its own HCA; in a LAG the second function has none. */
static bool is_of_another_hca(struct folder root, const char *netdev, const char *hca)
{
    struct folder function = sysfs_open(root, "class/net/%s/device", netdev);
    struct strings hcas = sysfs_list(function, "infiniband");
    bool another = hcas.count && !strings_contain(&hcas, hca);

    strings_free(&hcas);
    sysfs_close(function);
    return another;
}

struct strings netdev_links_of_hca(struct folder root, const char *netdev, const char *hca)
{
    struct strings bottom = netdev_bottom(root, netdev), own = {0};

    for (size_t i = 0; i < bottom.count; i++)
        if (!is_of_another_hca(root, bottom.items[i], hca))
            strings_add(&own, bottom.items[i]);
    strings_free(&bottom);
    return own;
}
