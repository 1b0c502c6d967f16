#include "agent/connection.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

enum {
    /* The first comes after 0.2 s at the least, and each wait is twice the last. */
    DEAD_RETRANSMISSIONS = 8,
    ENDPOINT_BYTES = 64,
    ADDRESS_WORDS = 4,
};

/* Whether an end as the kernel's table gives it, "0100007F:0016", is this address and port. */
static bool is_endpoint(const char *listed, char *address, const char *port)
{
    uint32_t words[ADDRESS_WORDS] = {0, 0, htonl(0xffff)};
    char wanted[ENDPOINT_BYTES];
    size_t length;

    address[strcspn(address, "%")] = '\0';
    if (inet_pton(AF_INET, address, &words[3]) != 1 && inet_pton(AF_INET6, address, words) != 1)
        return false;
    length = (size_t)snprintf(wanted, sizeof wanted, "%08X%08X%08X%08X:%04lX", words[0], words[1],
                              words[2], words[3], strtoul(port, NULL, 10) & 0xffff);
    /* The table of IPv4 gives only the last word. */
    return strlen(listed) <= length && strcmp(listed, wanted + length - strlen(listed)) == 0;
}

static bool is_listed_dead(const char *proc_net, const char *table, char *client, const char *port)
{
    char *path = xasprintf("%s/%s", proc_net, table), line[512];
    FILE *file = fopen(path, "re");
    bool dead = false;

    while (file && !dead && fgets(line, sizeof line, file)) {
        char remote[ENDPOINT_BYTES], retransmissions[16];

        dead = sscanf(line, "%*s %*s %63s %*s %*s %*s %15s", remote, retransmissions) == 2 &&
               strtoul(retransmissions, NULL, 16) >= DEAD_RETRANSMISSIONS &&
               is_endpoint(remote, client, port);
    }
    if (file)
        fclose(file);
    free(path);
    return dead;
}

bool connection_is_dead(int input_fd, const char *ssh_connection, const char *proc_net)
{
    struct tcp_info info;
    socklen_t size = sizeof info;
    char client[ENDPOINT_BYTES], port[8];

    if (getsockopt(input_fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0)
        return info.tcpi_retransmits >= DEAD_RETRANSMISSIONS;
    return ssh_connection && sscanf(ssh_connection, "%63s %7s", client, port) == 2 &&
           (is_listed_dead(proc_net, "tcp", client, port) ||
            is_listed_dead(proc_net, "tcp6", client, port));
}
