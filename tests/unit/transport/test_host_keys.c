/* Both carriers must judge a host key as OpenSSH does. */
#include "tests/unit/transport/node.h"
#include "transport/ssh/key.h"

static const char *own_name(void)
{
    return text("[127.0.0.1]:%d", site.port);
}

static void add_line(const char *names, const char *key)
{
    shell(text("echo '%s' \"$(cat ../keys/%s.pub)\" >>known_hosts", names, key));
}

static void start_strict(void)
{
    site_start_sshd("");
    site.options.host_keys = HOST_KEYS_STRICT;
}

static void assert_refused_before_any_key(const char *cause, const char *advice)
{
    const char *before = read_text("known_hosts");

    assert_login_fails(cause, advice);
    assert_int_equal(count_in_file("sshd.log", "userauth-request"), 0);
    assert_connections(site.options.via != VIA_SSH, site.options.via == VIA_SSH);
    assert_string_equal(read_text("known_hosts"), before);
}

static void new_key_is_saved_once_and_ssh_accepts_it(void **state)
{
    struct node one, two;

    (void)state;
    site_start_sshd("");
    write_text("known_hosts", "# no newline");
    node_open(&one, "127.0.0.1", site.port);
    node_open(&two, "127.0.0.1", site.port);
    node_assert_works(&one);
    node_assert_works(&two);
    site_end_transport();
    assert_contains(read_text("known_hosts"), text("# no newline\n%s ssh-ed25519 ", own_name()));
    assert_int_equal(count_in_file("known_hosts", "\n"), 2);
    site.options.via = VIA_SSH;
    site.options.host_keys = HOST_KEYS_STRICT;
    assert_login_works();
}

static void new_key_is_hashed_where_ssh_would_hash_it(void **state)
{
    (void)state;
    site_start_sshd("");
    site_configure_ssh("HashKnownHosts yes");
    assert_login_works();
    assert_true(text_starts_with(read_text("known_hosts"), "|1|"));
    shell(text("ssh-keygen -q -f known_hosts -F '%s' >/dev/null", own_name()));
}

static void key_that_cannot_be_saved_is_logged(void **state)
{
    (void)state;
    site_start_sshd("");
    site.options.known_hosts = text("no/such/folder/hosts");
    assert_contains(assert_login_works().log_text, "cannot save the new host key");
}

static void unknown_key_is_refused_when_strict(void **state)
{
    (void)state;
    start_strict();
    assert_refused_before_any_key("the host key is unknown", "accept-new");
}

static void changed_key_is_refused(void **state)
{
    (void)state;
    site_start_sshd("");
    add_line(own_name(), "stranger");
    add_line("127.0.0.1", "host_ed25519");
    assert_refused_before_any_key("the host key has changed", "ssh-keygen -R");
}

static void changed_key_is_refused_after_malformed_lines_and_when_hashed(void **state)
{
    (void)state;
    site_start_sshd("");
    add_line(own_name(), "stranger");
    shell("ssh-keygen -q -H -f known_hosts >/dev/null 2>&1 && mv known_hosts hashed && "
          "printf 'junk\\n@what is this\\n|1|x|y ssh-ed25519 AAAA\\n* ssh-ed25519 !!\\n\\n' | "
          "cat - hashed >known_hosts && ! grep -q 127.0.0.1 known_hosts");
    assert_refused_before_any_key("the host key has changed", "ssh-keygen -R");
}

static void key_of_another_type_is_a_changed_key(void **state)
{
    (void)state;
    site_start_sshd(text("HostKey %s/../keys/host_ed25519", site.folder));
    add_line(own_name(), "host_ecdsa");
    assert_refused_before_any_key("the host key has changed", "ssh-keygen -R");
}

static void revoked_key_is_refused_though_known(void **state)
{
    (void)state;
    site_start_sshd("");
    add_line(own_name(), "host_ed25519");
    add_line("@revoked *", "host_ed25519");
    assert_refused_before_any_key("the host key is revoked", "new host key");
}

static void hashed_key_of_the_type_on_file_is_asked_for(void **state)
{
    (void)state;
    start_strict();
    add_line(own_name(), "host_ecdsa");
    shell("ssh-keygen -q -H -f known_hosts >/dev/null 2>&1 && ! grep -q 127.0.0.1 known_hosts");
    assert_login_works();
}

static void patterns_bare_hosts_and_aliases_match(void **state)
{
    (void)state;
    start_strict();
    add_line(text("[127.0.?.*]:*,!%s", own_name()), "host_ed25519");
    assert_login_fails("the host key is unknown", "accept-new");
    add_line("other,[127.0.?.*]:*", "host_ed25519");
    assert_login_works();
    write_text("known_hosts", "");
    add_line("127.0.0.1", "host_ed25519");
    assert_login_works();
    site_configure_ssh("HostKeyAlias fleet");
    assert_login_fails("the host key is unknown", "accept-new");
    add_line("Fleet", "host_ed25519");
    assert_login_works();
}

static void rsa_key_on_file_is_not_a_changed_key(void **state)
{
    (void)state;
    site_start_sshd(text("HostKey %s/../keys/host_ed25519\nHostKey %s/../keys/host_rsa",
                         site.folder, site.folder));
    site.options.host_keys = HOST_KEYS_STRICT;
    add_line(own_name(), "host_rsa");
    assert_login_works();
    assert_connections(1, !key_rsa_is_usable());
}

static void host_certificate_falls_back(void **state)
{
    (void)state;
    shell("cp ../keys/host_ed25519.pub host.pub && "
          "ssh-keygen -q -h -s ../keys/authority -I test -n 127.0.0.1 host.pub");
    site_start_sshd(text("HostCertificate %s/host-cert.pub", site.folder));
    site.options.host_keys = HOST_KEYS_STRICT;
    add_line("@cert-authority *", "authority");
    assert_login_works();
    assert_connections(1, 1);
    site.options.via = VIA_LIBSSH2;
    assert_login_fails("@cert-authority", "--via auto");
}

static void jump_host_is_held_to_the_same_policy(void **state)
{
    int jump_port;

    (void)state;
    start_strict();
    jump_port = site.port;
    site.options.jump = text("127.0.0.1:%d", site.port);
    site_bind(&site.port);
    assert_login_fails(text("at the jump host [127.0.0.1]:%d: the host key is unknown", jump_port),
                       "accept-new");
}

static void ssh_config_makes_it_strict_unless_the_option_is_given(void **state)
{
    (void)state;
    site_start_sshd("");
    site_configure_ssh("StrictHostKeyChecking yes");
    assert_refused_before_any_key("the host key is unknown", "accept-new");
    site.options.host_keys = HOST_KEYS_ACCEPT_NEW;
    assert_login_works();
}

static void ask_and_no_in_ssh_config_change_nothing(void **state)
{
    (void)state;
    site_start_sshd("");
    site_configure_ssh("StrictHostKeyChecking ask");
    assert_login_works();
    site_configure_ssh("StrictHostKeyChecking no");
    write_text("known_hosts", "");
    add_line(own_name(), "stranger");
    assert_login_fails("the host key has changed", "ssh-keygen -R");
}

static void ssh_config_is_strict_for_each_host_by_itself(void **state)
{
    (void)state;
    site_start_sshd("");
    site.options.jump = text("jump:%d", site.port);
    site_configure_ssh(
        "Host jump\nHostName 127.0.0.1\nHostKeyAlias jump\nStrictHostKeyChecking yes");
    assert_login_fails("the host key is unknown", "accept-new");
    assert_string_equal(read_text("known_hosts"), "");
    add_line("jump", "host_ed25519");
    assert_login_works();
}

static void only_the_algorithms_of_ssh_config_are_used(void **state)
{
    (void)state;
    site_start_sshd("");
    site_configure_ssh("HostKeyAlgorithms ecdsa-sha2-nistp256");
    assert_login_works();
    assert_contains(read_text("known_hosts"), " ecdsa-sha2-nistp256 ");
    site_configure_ssh("HostKeyAlgorithms ecdsa-sha2-nistp384");
    assert_login_fails("no algorithm in common", "ssh -v");
    site_configure_ssh("PubkeyAcceptedKeyTypes ecdsa-sha2-nistp256");
    assert_login_fails("key refused", "-i");
    site_configure_ssh("PubkeyAuthentication no");
    assert_login_fails("key refused", "-i");
}

/* ssh itself never applies CheckHostIP to loopback, so it then logs in. */
static void other_key_of_the_address_leaves_the_decision_to_ssh(void **state)
{
    struct node node;

    (void)state;
    site_start_sshd("");
    site_configure_ssh("CheckHostIP yes\nAddressFamily inet");
    add_line(text("[localhost]:%d", site.port), "host_ed25519");
    add_line(own_name(), "stranger");
    node_open(&node, "localhost", site.port);
    node_assert_works(&node);
    assert_connections(1, 1);
}

static void size_of_an_rsa_key_is_read(void **state)
{
    const char *encoded = read_text("../keys/host_rsa.pub") + strlen("ssh-rsa ");
    struct buffer key = {0};

    (void)state;
    assert_true(base64_decode((struct span){encoded, strcspn(encoded, " ")}, &key));
    assert_int_equal(key_rsa_bits((struct span){key.data, key.length}), 2048);
    buffer_free(&key);
}

static void launched_node_is_known_by_its_instance(void **state)
{
    (void)state;
    site_start_sshd("");
    add_line(own_name(), "stranger");
    add_line("railcheck-instance.i-1", "stranger");
    add_line("@revoked *", "authority");
    site.launched = true;
    site.id = "i-1";
    assert_login_fails("the host key has changed", "ssh-keygen -R");
    site.id = "An ID, with * in it";
    assert_login_works();
    assert_int_equal(count_in_file("known_hosts", "railcheck-instance."), 2);
    assert_int_equal(count_in_file("known_hosts", own_name()), 1);

    /* A rerun or a cleanup knows only that some of its nodes were launched. */
    site.launched = false;
    site.options.has_lease = true;
    assert_login_works();
    site.id = "listed";
    assert_login_fails("the host key has changed", "ssh-keygen -R");
}

static void launched_node_gets_round_no_rule_of_the_site(void **state)
{
    (void)state;
    site_start_sshd("");
    site.launched = true;
    site.id = "i-1";
    add_line("[127.*]:*", "stranger");
    assert_login_fails("the host key has changed", "ssh-keygen -R");
    write_text("known_hosts", "");
    add_line(text("@revoked %s", own_name()), "host_ed25519");
    assert_login_fails("the host key is revoked", "new host key");
    write_text("known_hosts", "");
    site_configure_ssh("StrictHostKeyChecking yes");
    assert_login_fails("the host key is unknown", "accept-new");
    add_line(own_name(), "host_ed25519");
    assert_login_works();
}

/* With auto, a refusal must not be followed by a try with ssh. */
#define AUTO_AND_SSH(test) VIA_TEST(test, VIA_AUTO), VIA_TEST(test, VIA_SSH)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(new_key_is_saved_once_and_ssh_accepts_it),
        BOTH_WAYS(new_key_is_hashed_where_ssh_would_hash_it),
        SITE_TEST(key_that_cannot_be_saved_is_logged),
        AUTO_AND_SSH(unknown_key_is_refused_when_strict),
        AUTO_AND_SSH(changed_key_is_refused),
        AUTO_AND_SSH(changed_key_is_refused_after_malformed_lines_and_when_hashed),
        AUTO_AND_SSH(key_of_another_type_is_a_changed_key),
        AUTO_AND_SSH(revoked_key_is_refused_though_known),
        BOTH_WAYS(hashed_key_of_the_type_on_file_is_asked_for),
        BOTH_WAYS(patterns_bare_hosts_and_aliases_match),
        SITE_TEST(rsa_key_on_file_is_not_a_changed_key),
        SITE_TEST(host_certificate_falls_back),
        SITE_TEST(jump_host_is_held_to_the_same_policy),
        AUTO_AND_SSH(ssh_config_makes_it_strict_unless_the_option_is_given),
        BOTH_WAYS(ask_and_no_in_ssh_config_change_nothing),
        SITE_TEST(ssh_config_is_strict_for_each_host_by_itself),
        SITE_TEST(only_the_algorithms_of_ssh_config_are_used),
        SITE_TEST(other_key_of_the_address_leaves_the_decision_to_ssh),
        SITE_TEST(size_of_an_rsa_key_is_read),
        BOTH_WAYS(launched_node_is_known_by_its_instance),
        BOTH_WAYS(launched_node_gets_round_no_rule_of_the_site),
    };

    return cmocka_run_group_tests(tests, site_make_keys, site_remove_keys);
}
