#include "agent/checks/ip_program.h"

#include <stdlib.h>
#include <string.h>

#include "agent/checks/procfs.h"
#include "common/clock.h"

enum {
    FOLLOW_STEP_MS = 250
};

enum ip_symptom signs_find(const struct sign *signs, const char *text)
{
    for (; signs->text; signs++)
        if (strstr(text, signs->text))
            return signs->symptom;
    return IP_FINE;
}

void program_blame(const char *name, const struct process_result *ended, const struct sign *signs,
                   struct ip_result *out)
{
    char *printed = xasprintf("%s\n%s", ended->err, ended->out);
    char *description = process_describe(ended);
    enum ip_symptom symptom = signs_find(signs, printed);

    if (symptom == IP_FINE)
        symptom = ended->ending == PROCESS_TIMED_OUT ? IP_FAILED : IP_TOOL;
    ip_result_fail(out, symptom, "%s %s%s", name,
                   process_succeeded(ended) ? "gave no result, and " : "", description);
    free(description);
    free(printed);
}

void command_add(struct command *command, ...)
{
    const char *word;
    va_list words;

    va_start(words, command);
    while ((word = va_arg(words, const char *)))
        strings_add(&command->argv, word);
    va_end(words);
}

struct process *command_start(struct command *command, int limit_ms, struct ip_result *out)
{
    struct process_spec spec = {.limit_ms = limit_ms};
    struct process *process = NULL;
    struct error err;

    strings_add(&command->argv, NULL);
    strings_add(&command->environment, NULL);
    spec.argv = (const char *const *)command->argv.items;
    spec.environment = (const char *const *)command->environment.items;
    if (process_start(&spec, &process, &err) < 0)
        ip_result_fail(out, IP_TOOL, "%s", err.text);
    strings_free(&command->argv);
    strings_free(&command->environment);
    return process;
}

bool client_follow(struct process *client, int port,
                   bool (*enough)(const char *out, const struct ip_path *path),
                   const struct ip_path *path)
{
    enum tcp_call call = CALL_NONE;
    int64_t dialled_ms = clock_now_ms();

    while (!process_await_end(client, FOLLOW_STEP_MS)) {
        char *out = enough ? process_output(client) : NULL;

        if (out && enough(out, path))
            process_stop(client);
        free(out);
        if (call != CALL_CONNECTED)
            call = procfs_tcp_call(port);
        if (call != CALL_UNANSWERED) {
            dialled_ms = clock_now_ms();
        } else if (clock_now_ms() - dialled_ms >= IP_CONNECT_MS) {
            process_stop(client);
            return false;
        }
    }
    return true;
}
