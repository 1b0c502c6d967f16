/* What ping, iperf3, rping, ucmatose and ucx_perftest print, and /proc/stat. */
#include "agent/ip/iperf3.h"
#include "agent/ip/ping.h"
#include "agent/ip/rdmacm.h"
#include "agent/ip/ucx.h"
#include "agent/os/procfs.h"
#include "tests/fuzz/fuzz.h"

static void read_iperf3(const struct process_result *ended, struct ip_result *out)
{
    struct iperf3_figures figures;

    if (iperf3_read(ended, &figures, out))
        iperf3_add_up(&figures, 1, out);
}

static void read_tag_lat(const struct process_result *ended, struct ip_result *out)
{
    ucx_read(&(struct ip_step){IP_TAG_LAT}, ended, out);
}

static void read_tag_bw(const struct process_result *ended, struct ip_result *out)
{
    ucx_read(&(struct ip_step){IP_TAG_BW}, ended, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const readers[])(const struct process_result *, struct ip_result *) = {
        ping_read, read_iperf3, rping_read, ucmatose_read, read_tag_lat, read_tag_bw};
    char *text = fuzz_text(data, size);

    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        for (int code = 0; code < 2; code++) {
            struct ip_result result;

            schema_init(&ip_result_schema, &result);
            readers[i](&(struct process_result){PROCESS_EXITED, code, text, code ? text : ""},
                       &result);
            fuzz_assert_sendable(&ip_result_schema, &result);
        }
    }
    core_times_busiest_percent(core_times_parse("cpu 0\ncpu0 1 0 1 9 0 0 0 0\n"),
                               core_times_parse(text));
    free(text);
    return 0;
}
