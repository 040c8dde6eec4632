/* Signal names, without "SIG". */
#ifndef TIMEM_SIGNAME_H
#define TIMEM_SIGNAME_H

#define SIGNAL_MAX 64

struct signame {
    char text[24];
};

/* A signal's name: "TERM", "RTMIN+2", or else its number. */
struct signame signame_of(int number);

/* Parses a number or an upper-case name, with or without "SIG". Returns -1 if `word` is neither. */
int signame_parse(const char *word);

#endif
