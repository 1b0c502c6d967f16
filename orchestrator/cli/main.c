#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/suggest.h"

static const struct command {
    const char *name;
    enum command_id id;
    int (*run)(struct invocation *call);
    const char *operand;
    size_t most_operands;
    const char *summary;
} commands[] = {
    {"run", COMMAND_RUN, command_run, "[INVENTORY]", 1,
     "test the nodes of a file (- is standard input)"},
    {"rerun", COMMAND_RERUN, command_rerun, "[CAMPAIGN]", 1,
     "run again what failed or did not finish, with the same options"},
    {"report", COMMAND_REPORT, command_report, "[CAMPAIGN]", 1,
     "show a campaign (default: the latest)"},
    {"history", COMMAND_HISTORY, command_history, NULL, 0,
     "list campaigns, or with a filter, measurements over time"},
    {"inventory", COMMAND_INVENTORY, command_inventory, "[INVENTORY]", 1,
     "show how an inventory is read; contacts no node"},
    {"cleanup", COMMAND_CLEANUP, command_cleanup, "[CAMPAIGN]", 1,
     "undo what a kept or killed campaign left (default: all of them)"},
};

static void write_overview(FILE *out)
{
    fputs(
        "usage: railcheck COMMAND [OPTIONS]\n\n"
        "Tests the RDMA rails of a cluster over SSH, and says which HCA of which node is bad.\n\n",
        out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-10s%-19s%s\n", commands[i].name,
                commands[i].operand ? commands[i].operand : "", commands[i].summary);
    fputs("\nrailcheck COMMAND --help lists a command's options.\n", out);
}

static int finish_output(void)
{
    struct error err;

    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_PASS;
    error_errno(&err, errno, "cannot write to standard output");
    return command_fail(EXIT_INCOMPLETE, &err);
}

static int write_help(const struct command *command)
{
    printf("usage: railcheck %s %s%s[OPTIONS]\n\n  %s\n", command->name,
           command->operand ? command->operand : "", command->operand ? " " : "", command->summary);
    options_write_help(command->id, stdout);
    if (command->id & (COMMAND_RUN | COMMAND_RERUN))
        puts("\nExit status: 0 pass, 1 a fault was found, 2 bad usage, 3 incomplete.");
    return finish_output();
}

static const struct command *find_command(const char *name, struct error *err)
{
    struct suggestion near = {.typed = name};

    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (text_equal(commands[i].name, name))
            return &commands[i];
        suggestion_offer(&near, commands[i].name);
    }
    if (near.best)
        error_set(err, "unknown command '%.80s'; did you mean %s?", name, near.best);
    else
        error_set(err, "unknown command '%.80s'; railcheck --help lists the commands", name);
    return NULL;
}

static int read_invocation(const struct command *command, char *const *words,
                           struct invocation *call, struct error *err)
{
    const struct strings *operands = &call->arguments.operands;
    size_t most = command->most_operands;
    const char *term = getenv("TERM"), *no_color = getenv("NO_COLOR");

    if (given_from_arguments(command->id, words, &call->arguments, err) < 0 ||
        command_apply_sources(call, NULL, err) < 0)
        return -1;
    if (operands->count > most)
        return error_set(err, "%s does not expect '%.80s'; see railcheck %s --help", command->name,
                         operands->items[most], command->name);
    call->operand = operands->count ? operands->items[0] : NULL;
    call->colour = isatty(STDOUT_FILENO) && !(no_color && *no_color) && !text_equal(term, "dumb");
    if (given_from_configs(command->id, &call->options.configs, &call->config, err) < 0)
        return -1;
    return command_settle_options(call, NULL, err);
}

static int dispatch(char *const *words)
{
    struct invocation call = {0};
    struct error err;
    const struct command *command = find_command(words[0], &err);
    int status;

    if (!command || read_invocation(command, words + 1, &call, &err) < 0)
        status = command_fail(EXIT_USAGE, &err);
    else
        status = call.options.help ? write_help(command) : command->run(&call);
    options_free(&call.options);
    given_free(&call.config);
    given_free(&call.arguments);
    return status;
}

/*
 * The number of a closed stream would go to the next socket or file, and our output with it. Its
 * place is taken by a file that is open the wrong way round, so that using it still fails.
 */
static void hold_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv)
{
    hold_closed_streams();
    /* A closed socket or output is an error to handle, not a reason to leave agents behind. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (argc < 2) {
        write_overview(stderr);
        return EXIT_USAGE;
    }
    if (text_equal(argv[1], "--help") || text_equal(argv[1], "-h") || text_equal(argv[1], "help")) {
        write_overview(stdout);
        return finish_output();
    }
    if (text_equal(argv[1], "--version")) {
        puts("railcheck " RAILCHECK_VERSION);
        return finish_output();
    }
    return dispatch(argv + 1);
}
