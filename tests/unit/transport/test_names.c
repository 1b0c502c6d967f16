/* Names with several addresses, and a slow DNS server. The linker puts our getaddrinfo in place. */
#include <netdb.h>
#include <semaphore.h>
#include <stdlib.h>

#include "tests/unit/transport/node.h"

int __real_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **out);
void __real_freeaddrinfo(struct addrinfo *list);

static sem_t slow_answers;

/* "slow" hangs until it is released; "twice" is 127.0.0.2 and then 127.0.0.1. */
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **out)
{
    if (hints->ai_flags & AI_NUMERICHOST)
        return __real_getaddrinfo(host, service, hints, out);
    if (text_equal(host, "slow"))
        sem_wait(&slow_answers);
    if (!text_equal(host, "twice") || __real_getaddrinfo("127.0.0.2", service, hints, out))
        return EAI_AGAIN;
    return __real_getaddrinfo("127.0.0.1", service, hints, &(*out)->ai_next);
}

void __wrap_freeaddrinfo(struct addrinfo *list)
{
    for (struct addrinfo *next; list; list = next) {
        next = list->ai_next;
        list->ai_next = NULL;
        __real_freeaddrinfo(list);
    }
}

static void assert_second_address_is_reached(void)
{
    struct node node;

    node_open(&node, "twice", site.port);
    node_assert_works(&node);
    assert_string_equal(node.address, "127.0.0.1");
}

static void address_that_refuses_is_passed_over(void **state)
{
    (void)state;
    site_start_sshd("");
    assert_second_address_is_reached();
}

static void silent_address_is_passed_over(void **state)
{
    (void)state;
    site_start_sshd("");
    shell_start(text("socat -d -d -u TCP-LISTEN:%d,bind=127.0.0.2 /dev/null 2>log", site.port));
    wait_for_shell("grep -qs listening log");
    site.options.connect_timeout_ms = 8000;
    assert_second_address_is_reached();
    assert_int_equal(count_in_file("log", "accepting connection"), 1);
}

static void slow_names_hold_up_neither_others_nor_the_loop(void **state)
{
    struct node slow[9];

    (void)state;
    site_start_sshd("");
    site.options.fanout = 1;
    for (int i = 0; i < 8; i++)
        node_open(&slow[i], "slow", site.port);
    assert_second_address_is_reached();
    for (int i = 0; i < 8; i++) {
        assert_false(slow[i].closed);
        link_abort(slow[i].link);
    }
    site_end_transport();
    site.options.ssh_config = NULL;
    site.options.connect_timeout_ms = 100;
    setenv("PATH", site.folder, 1);
    node_open(&slow[8], "slow", site.port);
    node_assert_fails(&slow[8], "timed out after 0.1 s while resolving slow", "DNS");
    for (int i = 0; i < 9; i++)
        sem_post(&slow_answers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(address_that_refuses_is_passed_over),
        SITE_TEST(silent_address_is_passed_over),
        SITE_TEST(slow_names_hold_up_neither_others_nor_the_loop),
    };

    sem_init(&slow_answers, 0, 0);
    return cmocka_run_group_tests(tests, site_make_keys, site_remove_keys);
}
