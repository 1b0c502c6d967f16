/* Buffers on GPUs, with stand-ins for both the CUDA driver and libibverbs. */
#include "tests/unit/rdma/bench.h"

#include "agent/gpu/buffer.h"
#include "tests/standin/cuda.h"

static int set_up_gpus(void **state)
{
    standin_cuda = (struct standin_cuda){0};
    set_up(state);
    settings.on_gpu = true;
    return 0;
}

static int tear_down_gpus(void **state)
{
    int left = tear_down(state);

    for (size_t i = 0; i < STANDIN_GPUS; i++)
        left += standin_cuda.allocations[i];
    return left;
}

static void each_rail_has_its_own_buffer_on_the_gpu_that_it_was_given(void **state)
{
    (void)state;
    ports[0][0].gpu = ports[0][1].gpu = "0000:3a:00.0";
    ports[1][0].gpu_turn = 5;
    ports[1][1].gpu_turn = STANDIN_GPUS + 6;
    connect_both();
    assert_int_equal(standin_cuda.allocations[3], 2);
    assert_int_equal(standin_cuda.allocations[5], 1);
    assert_int_equal(standin_cuda.allocations[6], 1);
    assert_string_equal(opened[1].rails[0].gpu, "0000:5a:00.0");
    assert_int_equal(opened[0].rails[0].registration, REGISTRATION_DMA_BUF);
    assert_int_equal(opened[0].rails[0].endpoint.address, near->registered_address);
    assert_true(near->access & IBV_ACCESS_RELAXED_ORDERING);
    assert_false(near->signals_all); /* mlx5 would have the CPU write to the GPU's address. */
    for (enum rdma_test test = RDMA_READ_COLD; test <= RDMA_LATENCY; test++)
        transfer(test, SYMPTOM_NONE, NULL);
    near->loses_data = true;
    transfer(RDMA_WRITE, SYMPTOM_CORRUPT, "all stale");
}

static void registration_falls_back_to_strict_ordering_and_then_to_peermem(void **state)
{
    (void)state;
    near->refuses_relaxed_ordering = true;
    far->refuses_dma_buf = true;
    connect_both();
    assert_int_equal(opened[0].rails[0].registration, REGISTRATION_DMA_BUF);
    assert_int_equal(opened[1].rails[0].registration, REGISTRATION_PEERMEM);
    transfer(RDMA_READ, SYMPTOM_NONE, NULL);
    standin_cuda.lacks_dma_buf = true;
    expect_open(MESSAGE_RDMA_OPEN, 0, SYMPTOM_NONE, NULL);
    assert_int_equal(opened[0].rails[1].registration, REGISTRATION_PEERMEM);
}

static void what_is_not_available_is_named_and_never_replaced(void **state)
{
    (void)state;
    ports[0][0].gpu = "0000:ff:00.0";
    expect_open(MESSAGE_RDMA_OPEN, 0, SYMPTOM_SETUP, "does not show the GPU at 0000:ff:00.0");
    ports[0][0].gpu = "0000:1a:00.0";
    near->refuses_dma_buf = true;
    near->lockable_bytes = SIZE - 1;
    expect_open(MESSAGE_RDMA_OPEN, 0, SYMPTOM_SETUP, "load nvidia-peermem");
    assert_contains(opened[0].rails[0].detail, "GPU 0000:1a:00.0 by dma-buf (");
    assert_int_equal(standin_cuda.allocations[1], 0);
    standin_cuda.is_full = true;
    assert_int_equal(send_open(MESSAGE_RDMA_OPEN, 0), 0);
    assert_int_equal(opened[0].rails[1].symptom, SYMPTOM_SETUP);
    assert_contains(opened[0].rails[1].detail, "cannot allocate the buffer: out of memory");
}

static void a_copy_that_fails_is_this_ends_fault_and_not_corruption(void **state)
{
    struct rdma_step step;

    (void)state;
    connect_both();
    standin_cuda.copies_fail = true;
    step = step_for(0, 1);
    orders[0].bytes = SIZE;
    orders[1].active = false;
    expect(MESSAGE_RDMA_CHECK, step, SYMPTOM_SETUP, "cannot copy from it");
    step.side = 1;
    expect(MESSAGE_RDMA_FILL, step, SYMPTOM_SETUP, "cannot copy to it");
}

static void a_buffer_works_without_the_engine_and_keeps_to_its_size(void **state)
{
    struct gpu_buffer *buffer = NULL;
    struct error err;
    char back[4];

    (void)state;
    assert_int_equal(gpu_buffer_create(&(struct gpu_choice){.turn = 2}, 10, &buffer, &err), 0);
    assert_int_equal(gpu_buffer_write(buffer, 5, "rail", 5, &err), 0);
    assert_int_equal(gpu_buffer_read(buffer, 6, back, sizeof back, &err), 0);
    assert_string_equal(back, "ail");
    assert_int_equal(gpu_buffer_write(buffer, 6, "rail", 5, &err), -1);
    assert_contains(err.text, "do not fit");
    gpu_buffer_destroy(buffer);
}

#define GPU_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_gpus, tear_down_gpus)

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(each_rail_has_its_own_buffer_on_the_gpu_that_it_was_given),
        GPU_TEST(registration_falls_back_to_strict_ordering_and_then_to_peermem),
        GPU_TEST(what_is_not_available_is_named_and_never_replaced),
        GPU_TEST(a_copy_that_fails_is_this_ends_fault_and_not_corruption),
        GPU_TEST(a_buffer_works_without_the_engine_and_keeps_to_its_size),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
