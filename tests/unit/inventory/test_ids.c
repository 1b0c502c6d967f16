/* The IDs of any cloud, which are read where a provider is named. */
#include "inventory/select.h"
#include "tests/unit/inventory/shown.h"

#define AZURE                                                                                      \
    "/subscriptions/0b1f/resourceGroups/rg(1)/providers/Microsoft.Compute/virtualMachines/vm"
#define GCP "projects/p/zones/z/instances/vm"
#define NUMBER "4567890123456789011"
#define ARN "arn:aws:ec2:us-east-1:123456789012:instance/i-0abc"

static void ids_are_read_in_every_form(void **state)
{
    static const struct example examples[] = {
        {AZURE "1\n" GCP "1\n" NUMBER "\n" ARN "\n", AZURE "1; " GCP "1; " NUMBER "; " ARN},
        {NUMBER "\n18446744073709551615\n", NUMBER "; 18446744073709551615"},
        {GCP "[1-2] user=opc group=a", GCP "1 u=opc g=a; " GCP "2 u=opc g=a"},
        {"opc@vm1:2222", "vm1:2222>vm1 u=opc p=2222"},
        {"pools/a:8", "pools/a:8"},
        {"\"rack 7, a=b\"\n-x", "rack 7, a=b; -x"},
        {"[\"" AZURE "1\", " NUMBER "]", AZURE "1; " NUMBER},
        {"ids = ['" GCP "1', '" GCP "2']", GCP "1; " GCP "2"},
        {"- " AZURE "1\n- " NUMBER "\n- " ARN "\n", AZURE "1; " NUMBER "; " ARN},
        {"[gpu]\n" GCP "[1:2]\n" NUMBER "\n", GCP "1; " GCP "2; " NUMBER},
        {"id,name\n" NUMBER ",vm1\n2,vm2\n", NUMBER " n=vm1; vm2"},
        {"id,ip\n" GCP "1,198.18.0.1\n", GCP "1>198.18.0.1"},
        {"[{\"id\": " NUMBER ", \"name\": \"vm1\"}]", NUMBER " n=vm1"},
        {"instance-id\na@b:22\ngpu[0]\nrack 7\n", "a@b:22; gpu[0]; rack 7"},
    };

    (void)state;
    shown_rule = NAMING_IDS;
    assert_read(examples, COUNT_OF(examples));
}

static void an_id_is_printable_and_an_address_is_still_checked(void **state)
{
    static const struct example examples[] = {
        {"a/\033[2J", "has a bracket"},
        {"a/\a", "is not printable text"},
        {"a/\xff", "is not printable text"},
        {"a/x\na/X", "hosts:2: 'a/X' is listed before in another case"},
        {"id,name\n4.56789E+18,vm1", "a spreadsheet may have rounded"},
        {"instance-id\n" NUMBER ".0", "a spreadsheet may have rounded"},
        {"```csv\ninstance-id,user\n" GCP "1,opc\n```", "hosts:4: '```' looks like a piece of"},
        {"// ours\n[{\"id\": \"" NUMBER "\"}]", "looks like a piece of JSON"},
        {"id,address\na/b,-oProxyCommand=x", "is not a host name or address"},
    };

    (void)state;
    shown_rule = NAMING_IDS;
    assert_refused(examples, COUNT_OF(examples));
}

static void an_id_may_have_1024_bytes(void **state)
{
    char *longest = xasprintf("/%01023d", 7), *table = xasprintf("instance-id\n%sx", longest);

    (void)state;
    shown_rule = NAMING_IDS;
    assert_read(&(struct example){longest, longest}, 1);
    assert_refused(&(struct example){table, "longer than 1024 bytes"}, 1);
    free(longest);
    free(table);
}

static void without_a_provider_the_error_names_the_cure(void **state)
{
    static const struct example examples[] = {
        {AZURE "1", "--provider"},
        {GCP "1", "--provider"},
        {NUMBER, "--provider"},
        {ARN, "--provider"},
        {"[" NUMBER "]", "--provider"},
        {"- " GCP "1", "--provider"},
        {"[gpu]\n" GCP "1", "--provider"},
    };

    (void)state;
    shown_rule = NAMING_HOSTS;
    assert_refused(examples, COUNT_OF(examples));
}

static void a_hostlist_takes_a_quoted_id_as_it_stands(void **state)
{
    struct roster roster;
    struct error err;

    (void)state;
    assert_int_equal(inventory_from_hostlist("-w", AZURE "[1-3],\"a, \"\"b\"\"[1]\" \"u@c\",\"d\"",
                                             NAMING_IDS, &roster, &err),
                     0);
    assert_int_equal(inventory_exclude(&roster, HOSTLISTS(AZURE "2,\"u@c\",d"), NULL, &err), 0);
    assert_taken(shown(&roster), AZURE "1; " AZURE "3; a, \"b\"[1]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_read_in_every_form),
        cmocka_unit_test(an_id_is_printable_and_an_address_is_still_checked),
        cmocka_unit_test(an_id_may_have_1024_bytes),
        cmocka_unit_test(without_a_provider_the_error_names_the_cure),
        cmocka_unit_test(a_hostlist_takes_a_quoted_id_as_it_stands),
    };

    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
