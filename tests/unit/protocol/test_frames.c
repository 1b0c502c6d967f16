#include <sys/param.h>

#include "protocol/frames.h"
#include "tests/unit/unit.h"

static void assert_same(struct buffer *got, const struct buffer *wanted)
{
    assert_int_equal(got->length, wanted->length);
    assert_memory_equal(got->data, wanted->data, wanted->length);
    buffer_free(got);
}

static void frames_are_told_from_other_bytes_however_they_arrive(void **state)
{
    static const char other[] = "text\0\0\377\0\377R\n\0\377R";
    struct buffer content = {0}, frames = {0}, stream = {0}, others = {0};

    (void)state;
    while (content.length < (size_t)2 * FRAME_BYTES_MAX)
        buffer_add(&content, "\0\377RC\0\1x", 7);
    buffer_add(&frames, content.data, content.length);
    frames_encode(&frames);
    for (size_t at = 0; at < frames.length; at += FRAME_BYTES_MAX) {
        buffer_add(&others, other, sizeof other - 1);
        buffer_add(&stream, other, sizeof other - 1);
        buffer_add(&stream, frames.data + at, MIN(frames.length - at, FRAME_BYTES_MAX));
    }
    for (size_t step = 1; step < 2 * stream.length; step += step / 2 + 1) {
        struct frame_reader reader = {0};
        struct buffer inside = {0}, outside = {0};

        for (size_t at = 0; at < stream.length; at += step) {
            const char *bytes = stream.data + at;

            for (size_t length = MIN(step, stream.length - at); length;) {
                struct frame_piece piece = frames_take(&reader, &bytes, &length);

                buffer_add(piece.framed ? &inside : &outside, piece.bytes, piece.length);
            }
        }
        assert_same(&inside, &content);
        assert_same(&outside, &others);
    }
    buffer_free(&content);
    buffer_free(&frames);
    buffer_free(&stream);
    buffer_free(&others);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_are_told_from_other_bytes_however_they_arrive)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
