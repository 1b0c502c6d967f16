#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "transport/slurm/listener.h"

struct fixture {
    uv_loop_t loop;
    struct slurm_job job;
    struct slurm_listener *listener;
    struct buffer calls;
};

static void on_call(void *user, const char *node, enum slurm_stream stream, uv_tcp_t *socket)
{
    buffer_printf(&((struct fixture *)user)->calls, "%s/%d ", node, stream);
    slurm_hang_up(socket);
}

static int open_fixture(void **state)
{
    static struct fixture fixture;
    struct error err;

    fixture = (struct fixture){0};
    *state = &fixture;
    uv_loop_init(&fixture.loop);
    return slurm_listener_open(&fixture.loop, &fixture.job, on_call, &fixture, &fixture.listener,
                               &err);
}

static int close_fixture(void **state)
{
    struct fixture *fixture = *state;

    slurm_listener_close(fixture->listener);
    uv_run(&fixture->loop, UV_RUN_DEFAULT);
    buffer_free(&fixture->calls);
    return uv_loop_close(&fixture->loop);
}

static int dial(struct fixture *fixture, const char *words)
{
    struct sockaddr_in address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    uv_ip4_addr("127.0.0.1", slurm_listener_address(fixture->listener)->port, &address);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(write(fd, words, strlen(words)), strlen(words));
    uv_run(&fixture->loop, UV_RUN_NOWAIT);
    return fd;
}

/* The listener never says a word. */
static void await_hang_up(struct fixture *fixture, int fd)
{
    char byte;

    while (recv(fd, &byte, 1, MSG_DONTWAIT | MSG_PEEK) < 0 && errno == EAGAIN)
        uv_run(&fixture->loop, UV_RUN_NOWAIT);
    assert_true(recv(fd, &byte, 1, 0) <= 0);
    close(fd);
}

static void a_task_is_let_in_even_if_its_line_comes_in_pieces(void **state)
{
    struct fixture *fixture = *state;
    int fd = dial(fixture, slurm_listener_address(fixture->listener)->call_key);

    uv_run(&fixture->loop, UV_RUN_NOWAIT);
    assert_int_equal(write(fd, " log n1\n", 8), 8);
    await_hang_up(fixture, fd);
    assert_string_equal(buffer_text(&fixture->calls), "n1/1 ");
}

static void no_other_line_is(void **state)
{
    struct fixture *fixture = *state;
    const struct slurm_address *address = slurm_listener_address(fixture->listener);
    struct strings lines = {0};

    strings_add(&lines, "\n");
    strings_add(&lines, " io n1\n");
    strings_addf(&lines, "%s io n1\n", address->answer_key);
    strings_addf(&lines, "%.31s io n1\n", address->call_key);
    strings_addf(&lines, "%s0 io n1\n", address->call_key);
    strings_addf(&lines, "%s other n1\n", address->call_key);
    strings_addf(&lines, "%s io\n", address->call_key);
    strings_addf(&lines, "%s io %0999d\n", address->call_key, 1);
    for (size_t i = 0; i < lines.count; i++)
        await_hang_up(fixture, dial(fixture, lines.items[i]));
    assert_string_equal(buffer_text(&fixture->calls), "");
    strings_free(&lines);
}

static void silent_callers_make_room_for_a_task(void **state)
{
    struct fixture *fixture = *state;
    int silent[100];
    char line[64];

    for (size_t i = 0; i < 100; i++)
        silent[i] = dial(fixture, "");
    await_hang_up(fixture, silent[0]);
    snprintf(line, sizeof line, "%s io n2\n", slurm_listener_address(fixture->listener)->call_key);
    await_hang_up(fixture, dial(fixture, line));
    assert_string_equal(buffer_text(&fixture->calls), "n2/0 ");
    for (size_t i = 1; i < 100; i++)
        close(silent[i]);
}

static void a_full_port_range_is_named(void **state)
{
    struct fixture *fixture = *state;
    int taken = slurm_listener_address(fixture->listener)->port;
    struct slurm_listener *second;
    struct error err;

    fixture->job.ports = (struct port_range){taken, taken};
    assert_int_equal(
        slurm_listener_open(&fixture->loop, &fixture->job, on_call, fixture, &second, &err), -1);
    assert_non_null(strstr(err.text, "SrunPortRange"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_fixture, close_fixture)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_task_is_let_in_even_if_its_line_comes_in_pieces),
        TEST(no_other_line_is),
        TEST(silent_callers_make_room_for_a_task),
        TEST(a_full_port_range_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
