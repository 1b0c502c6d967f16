#include "agent/discover/command_line.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/text.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

enum {
    IDENTIFIER_DIGITS = 8 /* the first part of a UUID */
};

/* A secret can have any name, so this lists the values to keep and not those to leave out. */
// clang-format off
static const char *const tuning[] = {
    "iommu", "iommu.*", "intel_iommu", "amd_iommu", "swiotlb", "pci", "pcie_*",
    "mitigations", "spectre_*", "spec_*", "retbleed", "pti", "l1tf", "mds", "tsx", "nosmt",
    "idle", "intel_idle.*", "processor.*", "cpuidle.*", "cpufreq.*", "intel_pstate", "amd_pstate",
    "isolcpus", "irqaffinity", "nohz", "nohz_full", "rcu_nocbs", "maxcpus", "nr_cpus", "preempt",
    "clocksource", "tsc", "numa", "numa_balancing", "mem", "init_on_alloc", "init_on_free",
    "hugepages", "hugepagesz", "default_hugepagesz", "transparent_hugepage",
    "mlx[45]_*.*", "ib_*.*", "nvidia*.*", "amdgpu.*", "net.ifnames", "ipv6.disable",
    "modprobe.blacklist", "module_blacklist", "selinux", "apparmor", "audit", "lockdown",
};
// clang-format on

/* White space within quotes belongs to the word. */
static size_t measure_word(const char *word)
{
    size_t length = 0;

    for (char quote = 0; word[length] && (quote || !isspace((unsigned char)word[length])); length++)
        if (word[length] == quote)
            quote = 0;
        else if (!quote && (word[length] == '"' || word[length] == '\''))
            quote = word[length];
    return length;
}

static bool is_plain_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (strspn(at, "0123456789abcdefABCDEF") >= IDENTIFIER_DIGITS)
            return false;
    return *name && !name[strspn(name, NAME_LETTERS)];
}

static bool is_tuning(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(tuning); i++)
        if (fnmatch(tuning[i], name, 0) == 0)
            return true;
    return false;
}

char *command_line_public(const char *command_line)
{
    struct buffer kept = {0};
    size_t length;

    for (const char *word = command_line; *(word += strspn(word, " \t\n\v\f\r")); word += length) {
        char *name;

        length = measure_word(word);
        if (length == 2 && text_starts_with(word, "--"))
            break;
        name = xstrndup(word, length);
        name[strcspn(name, "=")] = '\0';
        if (is_plain_name(name) && (strlen(name) == length || is_tuning(name)))
            buffer_printf(&kept, "%s%.*s", kept.length ? " " : "", (int)length, word);
        else if (is_plain_name(name))
            buffer_printf(&kept, "%s%s=...", kept.length ? " " : "", name);
        free(name);
    }
    return buffer_take(&kept);
}
