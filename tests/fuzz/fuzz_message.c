/* The protocol's decoder. What it accepts must be JSON, and survive a round trip unchanged. */
#include "protocol/message.h"
#include "tests/fuzz/fuzz.h"

static void assert_round_trip(const struct message *message)
{
    struct buffer first = {0}, wire = {0}, second = {0};
    struct message again;
    struct error err;

    message_encode(message, &first);
    buffer_add(&wire, first.data, first.length);
    if (message_take(&wire, &again, &err) != 1)
        abort();
    message_encode(&again, &second);
    assert(text_equal(first.data, second.data));
    message_free(&again);
    buffer_free(&first);
    buffer_free(&wire);
    buffer_free(&second);
}

static void assert_json(const char *line, size_t length)
{
    json_error_t why;
    json_t *json = json_loadb(line, length, JSON_DECODE_INT_AS_REAL, &why);

    assert(json);
    json_decref(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer input = {0};
    struct message message;
    struct error err;

    buffer_add(&input, data, size);
    for (size_t left = size; message_take(&input, &message, &err) > 0; left = input.length) {
        assert_json((const char *)data + size - left, left - input.length);
        assert_round_trip(&message);
        message_free(&message);
    }
    buffer_free(&input);
    return 0;
}
