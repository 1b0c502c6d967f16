/* Standard error is a real pseudo-terminal here. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "runner/progress.h"
#include "tests/unit/protocol/scratch.h"

#define SHOW(...)                                                                                  \
    progress_show(&progress, &(struct actions){(struct record[]){__VA_ARGS__},                     \
                                               COUNT_OF(((struct record[]){__VA_ARGS__}))})

static const struct roster roster = {(struct roster_node[]){{"a\033[2J"}, {"b"}, {"c"}, {"d"}}, 4};
static const struct settings settings = {.checks = 1u << CHECK_RDMA, .duration_ms = 1800};
static const struct finding fault = {SEVERITY_FAULT, FINDING_SLOW};
static struct progress progress;
static int master, terminal, real_stderr;
static struct buffer screen;
static size_t cursor;

static void resize(unsigned short columns)
{
    ioctl(master, TIOCSWINSZ, &(struct winsize){24, columns});
}

static int open_terminal(void **state)
{
    (void)state;
    master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0 || grantpt(master) < 0 || unlockpt(master) < 0)
        return -1;
    terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    real_stderr = dup(STDERR_FILENO);
    resize(80);
    dup2(terminal, STDERR_FILENO);
    progress_start(&progress, 7, &roster);
    return 0;
}

static int close_terminal(void **state)
{
    (void)state;
    progress_stop(&progress);
    dup2(real_stderr, STDERR_FILENO);
    buffer_free(&screen);
    cursor = 0;
    return close(real_stderr) | close(terminal) | close(master);
}

static void put_on_screen(char byte)
{
    if (byte == '\r') {
        while (cursor && screen.data[cursor - 1] != '\n')
            cursor--;
    } else if (byte == '\n' || cursor == screen.length) {
        while (byte == '\n' && screen.length && screen.data[screen.length - 1] == ' ')
            screen.length--;
        buffer_add(&screen, &byte, 1);
        cursor = screen.length;
    } else {
        screen.data[cursor++] = byte;
    }
}

/* What a person sees at the end of the screen. A NUL marks how far there is to read. */
static void assert_ends_with(const char *wanted)
{
    char byte, *seen, *text;

    dup2(real_stderr, STDERR_FILENO);
    assert_int_equal(write(terminal, "", 1), 1);
    while (read(master, &byte, 1) == 1 && byte)
        put_on_screen(byte);
    seen = xstrdup(buffer_text(&screen));
    text = text_trim(seen);
    assert_string_equal(text + (strlen(text) > strlen(wanted) ? strlen(text) - strlen(wanted) : 0),
                        wanted);
    free(seen);
    dup2(terminal, STDERR_FILENO);
}

static void start_round(void)
{
    progress_tick(&progress, &settings, 1000);
    SHOW({RECORD_NODE}, {RECORD_NODE}, {RECORD_NODE}, {RECORD_NODE},
         {RECORD_PAIR, .pair = {0, 1, 0, 1}}, {RECORD_PAIR, .pair = {1, 1, 2, 3}},
         {RECORD_ATTEMPT, .attempt = {0, 1}});
}

static void one_line_follows_the_campaign_and_leaves_no_trace(void **state)
{
    (void)state;
    progress_tick(&progress, &settings, 1000);
    assert_ends_with("campaign 7: logging in to 4 nodes\nlogins 0/4, 0 faults");
    start_round();
    progress_tick(&progress, &settings, 3000);
    assert_ends_with("nodes\nreached 4 of 4\nround 1: testing 2 pairs\n"
                     "logins 4/4, round 1, pairs 0/2, 0 faults, about 18 s left in the round");
    SHOW({RECORD_PAIR_END, .pair = {0, 1, 0, 1, .status = PAIR_FAIL, .reason = "slow"}},
         {RECORD_PAIR_END, .pair = {0, 1, 0, 1}}, {RECORD_VERDICT, .finding = &fault},
         {RECORD_VERDICTS}, {RECORD_VERDICT, .finding = &fault});
    progress_tick(&progress, &settings, 4000);
    assert_ends_with(
        "pairs\n  a\\x1b[2J and b: fail: slow\nlogins 4/4, round 1, pairs 1/2, 1 fault");
    progress_stop(&progress);
    fputs("next\n", stderr);
    assert_ends_with("fail: slow\nnext");
}

static void the_time_left_is_learned_from_pairs_that_passed(void **state)
{
    (void)state;
    start_round();
    progress_tick(&progress, &settings, 301000);
    assert_ends_with("about 10 s left in the round");
    SHOW({RECORD_PAIR_END, .pair = {0, 1, .status = PAIR_PASS}},
         {RECORD_ATTEMPT, .attempt = {1, 1}});
    progress_tick(&progress, &settings, 361000);
    assert_ends_with("pairs 1/2, 0 faults, about 4 min left in the round");
    progress_tick(&progress, &settings, 700000);
    assert_ends_with("pairs 1/2, 0 faults");
}

static void the_line_never_reaches_the_last_column(void **state)
{
    (void)state;
    resize(20);
    start_round();
    progress_tick(&progress, &settings, 2000);
    assert_ends_with("2 pairs\nlogins 4/4, round 1");
}

static void a_prompt_for_a_passphrase_is_left_alone(void **state)
{
    struct termios modes;

    (void)state;
    tcgetattr(terminal, &modes);
    modes.c_lflag &= ~(tcflag_t)ECHO;
    tcsetattr(terminal, TCSANOW, &modes);
    fputs("Passphrase:", stderr);
    progress_tick(&progress, &settings, 1000);
    assert_ends_with("nodes\nPassphrase:");
}

static void a_skipped_pair_is_shown_only_where_traffic_was_asked_for(void **state)
{
    struct record end = {RECORD_PAIR_END,
                         .pair = {.status = PAIR_SKIPPED, .reason = "nothing in common"}};
    struct actions actions = {.records = &end, .record_count = 1};

    (void)state;
    progress_tick(&progress, &(struct settings){.checks = 1u << CHECK_LINKS}, 1000);
    progress_show(&progress, &actions);
    progress_stop(&progress);
    assert_ends_with(" nodes");
    progress_tick(&progress, &(struct settings){0}, 2000);
    progress_show(&progress, &actions);
    progress_stop(&progress);
    assert_ends_with("skipped: nothing in common");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(one_line_follows_the_campaign_and_leaves_no_trace,
                                        open_terminal, close_terminal),
        cmocka_unit_test_setup_teardown(the_time_left_is_learned_from_pairs_that_passed,
                                        open_terminal, close_terminal),
        cmocka_unit_test_setup_teardown(a_skipped_pair_is_shown_only_where_traffic_was_asked_for,
                                        open_terminal, close_terminal),
        cmocka_unit_test_setup_teardown(the_line_never_reaches_the_last_column, open_terminal,
                                        close_terminal),
        cmocka_unit_test_setup_teardown(a_prompt_for_a_passphrase_is_left_alone, open_terminal,
                                        close_terminal),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
