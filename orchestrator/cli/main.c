#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "cli/help.h"
#include "lifecycle/output.h"

static int finish_output(void)
{
    struct error err;

    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_PASS;
    error_errno(&err, errno, "cannot write to standard output");
    return command_fail(EXIT_INCOMPLETE, &err);
}

/* Without a command, the list of them. */
static int write_help(const struct command_spec *command)
{
    output_start(WITHOUT_READER_END);
    if (command)
        help_write_command(command, stdout);
    else
        help_write_overview(stdout);
    return finish_output();
}

static int write_help_on(const char *name)
{
    struct error err;
    const struct command_spec *command = name ? command_find(name, &err) : NULL;

    return name && !command ? command_fail(EXIT_USAGE, &err) : write_help(command);
}

static int read_invocation(const struct command_spec *command, char *const *words,
                           struct invocation *call, struct error *err)
{
    const struct strings *operands = &call->arguments.operands;
    size_t most = command->most_operands;
    const char *term = getenv("TERM"), *no_color = getenv("NO_COLOR");

    if (given_from_arguments(command->id, words, &call->arguments, err) < 0 ||
        invocation_settle(call, NULL, err) < 0)
        return -1;
    if (operands->count > most)
        return error_set(err, "%s does not expect '%.80s'; see railcheck %s --help", command->name,
                         operands->items[most], command->name);
    call->operand = operands->count ? operands->items[0] : NULL;
    call->colour = isatty(STDOUT_FILENO) && !(no_color && *no_color) && !text_equal(term, "dumb");
    if (given_from_configs(command->id, &call->options.configs, &call->config, err) < 0)
        return -1;
    return invocation_settle(call, NULL, err);
}

static int dispatch(char *const *words)
{
    struct invocation call = {0};
    struct error err;
    const struct command_spec *command = command_find(words[0], &err);
    int status;

    if (!command || read_invocation(command, words + 1, &call, &err) < 0) {
        status = command_fail(EXIT_USAGE, &err);
    } else if (call.options.help) {
        status = write_help(command);
    } else {
        output_start(command->without_reader);
        status = command->run(&call);
    }
    invocation_free(&call);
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
    json_set_alloc_funcs(xmalloc, free);
    uv_replace_allocator(xmalloc, xrealloc, xcalloc, free);
    hold_closed_streams();
    /* A closed socket or a full file is an error to handle, not a reason to leave agents behind. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (argc < 2) {
        help_write_overview(stderr);
        return EXIT_USAGE;
    }
    if (text_equal(argv[1], "--help") || text_equal(argv[1], "-h") || text_equal(argv[1], "help"))
        return write_help_on(argv[2]);
    if (text_equal(argv[1], "--version")) {
        output_start(WITHOUT_READER_END);
        puts("railcheck " RAILCHECK_VERSION);
        return finish_output();
    }
    return dispatch(argv + 1);
}
