/* Tables and JSON. */
#include "tests/unit/inventory/shown.h"

#define TWO "n1>198.18.0.1 g=a; n2>198.18.0.2 g=b"

static void a_spreadsheet_gives_the_nodes_of_a_clean_table(void **state)
{
    static const struct example examples[] = {
        {"host,address,group\nn1,198.18.0.1,a\nn2,198.18.0.2,b\n", TWO},
        {"Host Name\tIP Address\tSwitch\nn1\t198.18.0.1\ta\n\t\t\nn2\t198.18.0.2\tb", TWO},
        {"sep=;\nNodes;;\nAs of 5 May 2026;;\n;;\nHOST;IP;GROUP\nn1;198.18.0.1;a\nn2;198.18.0.2;b",
         TWO},
        {"Exported: 2026-05-05\nhost,ip,group\nn1,198.18.0.1,a\nhost,ip,group\nn2,198.18.0.2,b",
         TWO},
        {"#,id,name,ip,leaf,x\n1,1, \"n1\" "
         ",198.18.0.1,a,\"two\n\"\"lines\"\"\"\n2,2,n2,198.18.0.2,b,,",
         TWO},
        {"name,host,group\n# n0\nn1,198.18.0.1,a\nn2,198.18.0.2,b\n", TWO},
        {"+--+\n| node | ip | group |\n+--+\n| n1 | 198.18.0.1 | a |\n| n2 | 198.18.0.2 | b |\n",
         TWO},
        {"host  ip  group\nn1   198.18.0.1 a\nn2 198.18.0.2   b\n", TWO},
        {"Each node and its group\nhost,ip,group\nn1,198.18.0.1,a\nn2,198.18.0.2,b", TWO},
        {"Node name list\nhostname\nn1\n", "n1"},
        {"rack7\n\nhost,ip,group\nn1,198.18.0.1,a\nn2,198.18.0.2,b", TWO},
        {"host,gpus\nn[1-2],8\nTotal,16", "n1; n2"},
        {"name,ip\nGPU node 1,198.18.0.1", "198.18.0.1 n=GPU node 1"},
        {"host,port\ngw,2201.0\ngw,2202\n", "gw p=2201; gw:2202>gw p=2202"},
        {"ocid,name,public ip\nocid1.instance.a,n1,\nocid1.instance.b,n2,203.0.113.2",
         "ocid1.instance.a n=n1; ocid1.instance.b>203.0.113.2 n=n2"},
    };

    (void)state;
    assert_read(examples, COUNT_OF(examples));
}

static void a_wrong_row_is_named(void **state)
{
    static const struct example examples[] = {
        {"Title\nhost,x\nn1,\"a\nb\"\n$(id),c", "hosts:5: '$(id)' is not a host"},
        {"host,ip\nn1,198.18.0.1,extra", "hosts:2: 'extra' is in no column"},
        {"host,user\n,opc", "hosts:2: this entry has no id"},
        {"host,ip\nn1,\"198.18.0.1\nn2,x", "hosts:2: a quote is not closed"},
        {"host,ip\nn1,198.18.0.1\nn1,198.18.0.2",
         "hosts:3: n1 is listed before with another address"},
        {"host,ip,address\nn1,198.18.0.1,198.18.0.2", "hosts:2: two columns give the address"},
        {"host,ip\nn[1-2],198.18.0.1", "hosts:2: 'n[1-2]' is 2 nodes with one address"},
        {"host,ip\nn1,-F", "hosts:2: '-F' is not a host"},
        {"host,port\nn1:22,2222", "hosts:2: n1 has two ports"},
    };

    (void)state;
    assert_refused(examples, COUNT_OF(examples));
}

/* JSON is easier to read here with ' for ". */
static void assert_json(void (*check)(const struct example *, size_t),
                        const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *text = xstrdup(examples[i].text);

        for (char *quote = text; (quote = strchr(quote, '\''));)
            *quote = '"';
        check(&(struct example){text, examples[i].wanted}, 1);
        free(text);
    }
}

static void what_the_oci_cli_prints_is_read(void **state)
{
    static const struct example examples[] = {
        {"{'data': [{'id': 'ocid1.instance.a', 'display-name': 'n 1', 'shape': 'BM.1'},"
         " {'id': 'ocid1.instance.b', 'lifecycle-state': 'TERMINATED'},"
         " {'id': 'ocid1.instance.c', 'lifecycle-state': 'STOPPED'}]}",
         "ocid1.instance.a n=n 1 s=BM.1; ocid1.instance.c"},
        {"{'data': {'id': 'ocid1.instance.a'}, 'etag': 'x'}\n{'data': {'id': "
         "'ocid1.instancepool.b'}}",
         "ocid1.instance.a; ocid1.instancepool.b"},
        {"{'data': {'items': [{'id': 'ocid1.computebaremetalhost.a', 'instance-id': null},"
         " {'id': 'ocid1.computebaremetalhost.b', 'instance-id': 'ocid1.instance.b',"
         " 'compute-local-block-id': 'ocid1.block.x'}]}}",
         "ocid1.instance.b g=ocid1.block.x"},
        {"{'data': [{'id': 'ocid1.vnic.a', 'is-primary': true, 'private-ip': '198.18.0.1',"
         " 'display-name': 'v'}, {'id': 'ocid1.vnic.b', 'is-primary': false, 'private-ip': 'x'}]}",
         "198.18.0.1"},
        {"[{'id': 'ocid1.vnicattachment.a', 'instance-id': 'ocid1.instance.a', 'display-name': "
         "'x'},"
         " {'id': 'ocid1.vnicattachment.b', 'instance-id': 'ocid1.instance.a'},"
         " {'instance-id': 'ocid1.instance.b', 'lifecycle-state': 'DETACHED'}]",
         "ocid1.instance.a"},
        {"{'nodes': [{'id': 'a:22', 'address': null, 'port': 22}, {'id': 'b', 'address': "
         "'fd00::1'}]}",
         "a:22>a p=22; b>fd00::1"},
        {"[['a'], ['b']]", "a; b"},
    };

    (void)state;
    assert_json(assert_read, examples, COUNT_OF(examples));
}

static void json_that_is_not_a_whole_list_of_nodes_is_refused(void **state)
{
    static const struct example examples[] = {
        {"{'data': [{'id': 'a'}],\n'opc-next-page': 'x'}", "hosts:2: this is only one page"},
        {"{'data': [\n{'id': 'a'},\n{'id'", "hosts:3: not valid JSON"},
        {"{'data':\n{'id': 'ocid1.subnet.a', 'display-name': 'x'}}",
         "hosts:2: ocid1.subnet.a is not"},
        {"['a',\n'b;c']", "hosts:2: 'b;c' is not a host"},
        {"[{'id': 'a'}, {'size': 1}]", "item 2: this entry has no id"},
        {"['a', null]", "item 2: each item of the list must be"},
        {"[['a', '198.18.0.1']]", "item 1: each item of the list must be"},
        {"{'data': []}", "hosts lists no nodes"},
    };

    (void)state;
    assert_json(assert_refused, examples, COUNT_OF(examples));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_spreadsheet_gives_the_nodes_of_a_clean_table),
        IN_SCRATCH(a_wrong_row_is_named),
        IN_SCRATCH(what_the_oci_cli_prints_is_read),
        IN_SCRATCH(json_that_is_not_a_whole_list_of_nodes_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
