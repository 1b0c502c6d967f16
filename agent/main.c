#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/discover/discover.h"
#include "agent/os/limits.h"
#include "agent/self.h"
#include "agent/serve.h"
#include "agent/supervisor.h"
#include "agent/tools/tools.h"
#include "agent/vnic/root_helper.h"
#include "common/json_print.h"

enum {
    STATUS_OK = 0,
    STATUS_USAGE = 2,
    STATUS_FAILED = 3
};

/* What a command was given. Each takes one option at most. */
struct option_given {
    bool present;
    const char *value;
};

struct command {
    const char *name;
    const char *option;     /* NULL if it takes none */
    const char *value_name; /* NULL for an option without a value */
    const char *help;
    int (*run)(struct option_given option);
};

static int complain(int status, const struct error *err)
{
    char *text = text_printable(err->text);

    fprintf(stderr, "railcheck-agent: %s\n", text);
    free(text);
    return status;
}

static int finish_output(void)
{
    struct error err;

    if (fflush(stdout) == 0 && !ferror(stdout))
        return STATUS_OK;
    error_errno(&err, errno, "cannot write to standard output");
    return complain(STATUS_FAILED, &err);
}

static int check_folder(const char *path, struct error *err)
{
    struct stat about;

    if (stat(path, &about) < 0)
        return error_errno(err, errno, "--sysfs %s", path);
    return S_ISDIR(about.st_mode) ? 0 : error_set(err, "--sysfs %s: not a folder", path);
}

/* Frees what `value` holds. */
static int print_json(const struct schema *schema, void *value)
{
    json_t *json = schema_encode(schema, value);

    json_dumpf(json, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(json);
    schema_free(schema, value);
    return finish_output();
}

static int run_discover(struct option_given sysfs)
{
    struct node_facts facts;
    struct error err;

    if (sysfs.present && check_folder(sysfs.value, &err) < 0)
        return complain(STATUS_USAGE, &err);
    inspect_as_user(sysfs.present ? sysfs.value : "/sys", &facts);
    return print_json(&node_facts_schema, &facts);
}

static int run_tools(struct option_given no_sudo)
{
    struct root_access access = {no_sudo.present ? SUDO_FORBIDDEN : SUDO_UNASKED};
    struct node_facts facts;
    struct tool_results results;
    struct error err;

    if (limits_raise(&err) < 0)
        return complain(STATUS_FAILED, &err);
    discover_node("/sys", &facts);
    tools_run(&facts, &access, TOOL_LIMIT_MS, &results);
    schema_free(&node_facts_schema, &facts);
    return print_json(&tool_results_schema, &results);
}

static int run_serve(struct option_given remove_self)
{
    struct error err;

    if (remove_self.present && self_remove(&err) < 0)
        complain(STATUS_OK, &err);
    if (limits_raise(&err) < 0 || supervise(serve, &err) < 0)
        return complain(STATUS_FAILED, &err);
    return STATUS_OK;
}

static int run_vnic(struct option_given none)
{
    (void)none;
    return root_helper_serve() < 0 ? STATUS_FAILED : STATUS_OK;
}

static const struct command commands[] = {
    {"discover", "--sysfs", "DIR", "print what this node has, as JSON; DIR stands for /sys",
     run_discover},
    {"tools", "--no-sudo", NULL,
     "query the cards with the OFED tools, and print the results as JSON", run_tools},
    {"serve", "--remove-self", NULL,
     "answer railcheck on standard input and output, after deleting this file if asked", run_serve},
    {"vnic", NULL, NULL, "change the network for `serve`, which runs this as root", run_vnic},
};

static int print_help(void)
{
    puts("usage: railcheck-agent COMMAND [OPTION]\n"
         "       railcheck-agent --help | --version\n\n"
         "The part of railcheck that runs on each node. Commands:\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const struct command *command = &commands[i];

        printf("  %s", command->name);
        if (command->option)
            printf(" [%s%s%s]", command->option, command->value_name ? " " : "",
                   command->value_name ? command->value_name : "");
        printf("\n      %s\n", command->help);
    }
    return finish_output();
}

/* `words` ends with NULL. */
static int parse_option(const struct command *command, char **words, struct option_given *out,
                        struct error *err)
{
    size_t length = command->option ? strlen(command->option) : 0;

    for (; *words; words++) {
        const char *word = *words;

        if (command->value_name && text_starts_with(word, command->option) && word[length] == '=')
            out->value = word + length + 1;
        else if (!text_equal(word, command->option))
            return error_set(err, "%s does not take '%s'", command->name, word);
        else if (command->value_name && !words[1])
            return error_set(err, "%s needs a %s", word, command->value_name);
        else if (command->value_name)
            out->value = *++words;
        out->present = true;
    }
    return 0;
}

static const struct command *find_command(const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_equal(commands[i].name, name))
            return &commands[i];
    if (name)
        error_set(err, "'%s' is not a command", name);
    else
        error_set(err, "no command given");
    return NULL;
}

int main(int argc, char **argv)
{
    struct option_given option = {0};
    const struct command *command;
    struct error err;

    json_set_alloc_funcs(xmalloc, free);
    for (int i = 1; i < argc; i++)
        if (text_equal(argv[i], "--help") || text_equal(argv[i], "-h"))
            return print_help();
    if (argc == 2 && text_equal(argv[1], "--version")) {
        puts("railcheck-agent " RAILCHECK_VERSION);
        return finish_output();
    }
    command = find_command(argc > 1 ? argv[1] : NULL, &err);
    if (command && parse_option(command, argv + 2, &option, &err) == 0)
        return command->run(option);
    complain(STATUS_USAGE, &err);
    fputs("See 'railcheck-agent --help'.\n", stderr);
    return STATUS_USAGE;
}
