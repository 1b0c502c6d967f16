/* The stream of messages, whole and broken. */
#include "protocol/message.h"
#include "tests/unit/protocol/scratch.h"

#define LOG_LINE "{\"kind\":\"log\",\"id\":0,\"body\":{\"text\":\"a\\nb\"}}\n"

static void messages_arrive_whole_however_the_bytes_are_cut(void **state)
{
    static const char stream[] = LOG_LINE LOG_LINE;
    struct message message;
    struct error err;

    (void)state;
    for (size_t piece = 1; piece < sizeof stream; piece++) {
        struct buffer input = {0}, again = {0};
        int status;

        for (size_t at = 0; at < strlen(stream); at += piece) {
            buffer_add(&input, stream + at, strnlen(stream + at, piece));
            while ((status = message_take(&input, &message, &err)) == 1) {
                assert_string_equal(message.body.note.text, "a\nb");
                message_encode(&message, &again);
                message_free(&message);
            }
            assert_int_equal(status, 0);
        }
        assert_taken(buffer_take(&again), stream);
        assert_taken(buffer_take(&input), "");
    }
}

/* Leaves the cause of a failure in `err`. */
static int take(const char *bytes, size_t length, const char *end, struct error *err)
{
    struct buffer input = {0};
    struct message message;
    int status;

    buffer_add(&input, bytes, length);
    buffer_printf(&input, "%s", end);
    status = message_take(&input, &message, err);
    if (status == 1)
        message_free(&message);
    buffer_free(&input);
    return status;
}

static void a_line_that_ends_early_is_refused(void **state)
{
    struct error err;

    (void)state;
    for (size_t length = 0; length < strlen(LOG_LINE) - 1; length++)
        assert_int_equal(take(LOG_LINE, length, "\n", &err), -1);
}

static void nonsense_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][2] = {
        {"Welcome to Ubuntu", "not a message"},
        {"[]", "not a message"},
        {"{\"kind\":\"heartbeat\",\"id\":-1,\"body\":{}}", "without a valid id"},
        {"{\"kind\":\"heartbeat\",\"id\":2147483648,\"body\":{}}", "without a valid id"},
        {"{\"kind\":\"heartbeat\",\"id\":0,\"id\":1,\"body\":{}}", "without a body"},
        {"{\"kind\":\"shout\",\"id\":0,\"body\":{}}", "unknown kind"},
        {"{\"id\":0,\"body\":{}}", "not a message"},
        {"{\"kind\":\"heartbeat\",\"id\":0,\"body\":{}}x", "does not end"},
        {"{\"kind\":\"log\",\"id\":0,\"body\":7}", "a malformed log message: not an object"},
        {"{\"kind\":\"log\",\"id\":0,\"body\":{}}", "text: missing"},
        {"{\"kind\":\"log\",\"id\":0,\"body\":{\"text\":\"\xff\"}}", "text: not a text"},
        {"{\"kind\":\"log\",\"id\":0,\"body\":{\"text\":\"\\u0000\"}}", "text: not a text"},
    };
    char *deep = repeated("[", 100000);
    struct error err;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(take(cases[i][0], strlen(cases[i][0]), "\n", &err), -1);
        assert_contains(err.text, cases[i][1]);
    }
    assert_int_equal(take(deep, strlen(deep), "\n", &err), -1);
    free(deep);
}

static void a_line_may_fill_the_limit_and_a_longer_one_is_not_waited_for(void **state)
{
    char *spaces = repeated(" ", MESSAGE_BYTES_MAX + 1);
    size_t room = MESSAGE_BYTES_MAX - (strlen(LOG_LINE) - 1);
    struct error err;

    (void)state;
    assert_int_equal(take(spaces, room, LOG_LINE, &err), 1);
    assert_int_equal(take(spaces, room + 1, LOG_LINE, &err), -1);
    assert_int_equal(take(spaces, MESSAGE_BYTES_MAX, "", &err), 0);
    assert_int_equal(take(spaces, MESSAGE_BYTES_MAX + 1, "", &err), -1);
    assert_contains(err.text, "more than 1048576 bytes");
    free(spaces);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_arrive_whole_however_the_bytes_are_cut),
        cmocka_unit_test(a_line_that_ends_early_is_refused),
        cmocka_unit_test(nonsense_is_refused_with_its_cause),
        cmocka_unit_test(a_line_may_fill_the_limit_and_a_longer_one_is_not_waited_for),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
