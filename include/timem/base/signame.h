/* Signal names, without "SIG". */
#ifndef TIMEM_SIGNAME_H
#define TIMEM_SIGNAME_H

#define SIGNAL_MAX 64

struct signame {
    char text[24];
};

/* "TERM", "RTMIN+2", or the number. */
struct signame signame_of(int number);

/* A number or an upper-case name, with or without "SIG"; -1 if it is neither. */
int signame_parse(const char *word);

#endif
