#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/text.h"
#include "common/user_file.h"
#include "tests/unit/unit.h"

#define BYTES(text) text, sizeof(text) - 1

/* Each read of standard input then gives `step` bytes at most, as from a slow writer. */
static void feed_input(const char *bytes, size_t length, size_t step)
{
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    for (size_t at = 0; at < length; at += step)
        assert_true(write(ends[1], bytes + at, length - at < step ? length - at : step) > 0);
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
}

static void a_pipe_gives_the_same_text_however_its_bytes_are_split(void **state)
{
    static const struct {
        const char *bytes;
        size_t length;
        const char *result;
    } examples[] = {
        {BYTES(""), ""},
        {BYTES("x"), "x"},
        {BYTES("\xef\xbb\xbf{\r\n\xc2\xa0\xc2\xb5\xe2\x80\x8b}\r"), "{\n \xc2\xb5}\n"},
        {BYTES("x # caf\xe9\n\xc2"), "x # caf\xe9\n\xc2"},
        {BYTES("\xff\xfex\0\r\0\n\0\x3d\xd8\x00\xdey\0"), "x\n\xf0\x9f\x98\x80y"},
        {BYTES("\xfe\xff\0x\0\n\0y"), "x\ny"},
        {BYTES("\xff\xfe\0\0x\0\0\0y\0\0\0"), "xy"},
        {BYTES("\0\0\xfe\xff\0\0\0x\0\0\0y"), "xy"},
        {BYTES("\xff\xfex\0y"), "standard input: cannot be read as UTF-16; save it as UTF-8"},
        {BYTES("gpu01\0"),
         "standard input: is not a text file (it holds NUL bytes); save it as UTF-8 text"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        for (size_t step = 1; step <= examples[i].length + 1; step++) {
            struct error err;
            char *text = NULL;

            feed_input(examples[i].bytes, examples[i].length, step);
            assert_string_equal(user_file_text("-", &text, &err) < 0 ? err.text : text,
                                examples[i].result);
            free(text);
        }
    }
}

/* Each of these characters grows from two bytes to three, and there are several blocks of them. */
static void a_long_text_is_streamed_whole(void **state)
{
    struct buffer sent = {0}, expected = {0}, got = {0};
    struct user_file *file = NULL;
    struct error err;
    char piece[1000];
    ssize_t length;

    (void)state;
    buffer_add(&sent, BYTES("\xff\xfe"));
    for (int i = 0; i < 50000; i++) {
        buffer_add(&sent, BYTES("\xac\x20"));
        buffer_add(&expected, BYTES("\xe2\x82\xac"));
    }
    feed_input(sent.data, sent.length, 32768);
    assert_int_equal(user_file_open("-", &file, &err), 0);
    while ((length = user_file_read(file, piece, sizeof piece, &err)) > 0)
        buffer_add(&got, piece, (size_t)length);
    assert_int_equal(length, 0);
    assert_int_equal(user_file_read(file, piece, sizeof piece, &err), 0);
    assert_string_equal(got.data, expected.data);
    user_file_close(file);
    buffer_free(&sent);
    buffer_free(&expected);
    buffer_free(&got);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pipe_gives_the_same_text_however_its_bytes_are_split),
        cmocka_unit_test(a_long_text_is_streamed_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
