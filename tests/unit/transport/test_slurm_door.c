#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "transport/slurm/door.h"

struct porch {
    uv_loop_t loop;
    struct slurm_job job;
    struct slurm_door *door;
    struct buffer calls;
};

static void on_call(void *user, const char *node, enum slurm_stream stream, uv_tcp_t *socket)
{
    buffer_printf(&((struct porch *)user)->calls, "%s/%d ", node, stream);
    slurm_hang_up(socket);
}

static int open_porch(void **state)
{
    static struct porch porch;
    struct error err;

    porch = (struct porch){0};
    *state = &porch;
    uv_loop_init(&porch.loop);
    return slurm_door_open(&porch.loop, &porch.job, on_call, &porch, &porch.door, &err);
}

static int close_porch(void **state)
{
    struct porch *porch = *state;

    slurm_door_close(porch->door);
    uv_run(&porch->loop, UV_RUN_DEFAULT);
    buffer_free(&porch->calls);
    return uv_loop_close(&porch->loop);
}

static int dial(struct porch *porch, const char *words)
{
    struct sockaddr_in address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    uv_ip4_addr("127.0.0.1", slurm_door_address(porch->door)->port, &address);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(write(fd, words, strlen(words)), strlen(words));
    uv_run(&porch->loop, UV_RUN_NOWAIT);
    return fd;
}

/* The door never says a word. */
static void await_hang_up(struct porch *porch, int fd)
{
    char byte;

    while (recv(fd, &byte, 1, MSG_DONTWAIT | MSG_PEEK) < 0 && errno == EAGAIN)
        uv_run(&porch->loop, UV_RUN_NOWAIT);
    assert_true(recv(fd, &byte, 1, 0) <= 0);
    close(fd);
}

static void a_task_is_let_in_even_if_its_line_comes_in_pieces(void **state)
{
    struct porch *porch = *state;
    int fd = dial(porch, slurm_door_address(porch->door)->call_key);

    uv_run(&porch->loop, UV_RUN_NOWAIT);
    assert_int_equal(write(fd, " log n1\n", 8), 8);
    await_hang_up(porch, fd);
    assert_string_equal(buffer_text(&porch->calls), "n1/1 ");
}

static void no_other_line_is(void **state)
{
    struct porch *porch = *state;
    const struct slurm_door_address *address = slurm_door_address(porch->door);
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
        await_hang_up(porch, dial(porch, lines.items[i]));
    assert_string_equal(buffer_text(&porch->calls), "");
    strings_free(&lines);
}

static void silent_callers_make_room_for_a_task(void **state)
{
    struct porch *porch = *state;
    int silent[100];
    char line[64];

    for (size_t i = 0; i < 100; i++)
        silent[i] = dial(porch, "");
    await_hang_up(porch, silent[0]);
    snprintf(line, sizeof line, "%s io n2\n", slurm_door_address(porch->door)->call_key);
    await_hang_up(porch, dial(porch, line));
    assert_string_equal(buffer_text(&porch->calls), "n2/0 ");
    for (size_t i = 1; i < 100; i++)
        close(silent[i]);
}

static void a_full_port_range_is_named(void **state)
{
    struct porch *porch = *state;
    int taken = slurm_door_address(porch->door)->port;
    struct slurm_door *second;
    struct error err;

    porch->job.ports = (struct port_range){taken, taken};
    assert_int_equal(slurm_door_open(&porch->loop, &porch->job, on_call, porch, &second, &err), -1);
    assert_non_null(strstr(err.text, "SrunPortRange"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_porch, close_porch)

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
