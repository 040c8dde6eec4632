#include "tables.h"

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define LINE_SIZE 256
#define HEX_WORD 8

/* "1: FLOCK ADVISORY WRITE 11 08:01:77 0 EOF", and below it "1: -> FLOCK ADVISORY WRITE 12 ...". */
pid_t tables_find_lock(FILE *locks, pid_t waiter)
{
    pid_t taker = 0;
    char line[LINE_SIZE];
    while (fgets(line, sizeof line, locks)) {
        const char *arrow = strstr(line, "->");
        char pid[16];
        if (sscanf(arrow ? arrow : line, "%*s %*s %*s %*s %15s", pid) != 1) {
            continue;
        }
        if (!arrow) {
            taker = (pid_t)strtol(pid, NULL, 10);
        } else if (strtol(pid, NULL, 10) == waiter) {
            return taker;
        }
    }
    return 0;
}

struct socket_row {
    char own[40];
    char far[40];
    uint64_t inode;
};

static bool next_socket(FILE *sockets, struct socket_row *row)
{
    char line[LINE_SIZE];
    char inode[24];
    while (fgets(line, sizeof line, sockets)) {
        if (sscanf(line, "%*s %39s %39s %*s %*s %*s %*s %*s %*s %23s", row->own, row->far, inode) ==
            3) {
            row->inode = strtoull(inode, NULL, 10);
            return true;
        }
    }
    return false;
}

static unsigned long port_of(const char *end)
{
    const char *colon = strchr(end, ':');
    return colon ? strtoul(colon + 1, NULL, 16) : 0;
}

/* "0100007F:1F90": the address is in words of the machine's own byte order. */
static void format_address(const char *end, char *address, size_t size)
{
    uint32_t words[4] = {0};
    size_t count = strcspn(end, ":") / HEX_WORD;
    for (size_t i = 0; i < count && i < 4; i++) {
        char digits[HEX_WORD + 1] = {0};
        memcpy(digits, end + i * HEX_WORD, HEX_WORD);
        words[i] = (uint32_t)strtoul(digits, NULL, 16);
    }
    char host[INET6_ADDRSTRLEN];
    inet_ntop(count > 1 ? AF_INET6 : AF_INET, words, host, sizeof host);
    snprintf(address, size, count > 1 ? "[%s]:%lu" : "%s:%lu", host, port_of(end));
}

uint64_t tables_find_socket(FILE *sockets, uint64_t inode, char *address, size_t size)
{
    struct socket_row wanted;
    do {
        if (!next_socket(sockets, &wanted)) {
            return 0;
        }
    } while (wanted.inode != inode);
    bool listens = port_of(wanted.far) == 0;
    format_address(listens ? wanted.own : wanted.far, address, size);
    struct socket_row row;
    bool may_have_peer = !listens && fseek(sockets, 0, SEEK_SET) == 0;
    while (may_have_peer && next_socket(sockets, &row)) {
        if (strcmp(row.own, wanted.far) == 0 && strcmp(row.far, wanted.own) == 0) {
            return row.inode;
        }
    }
    return 0;
}
