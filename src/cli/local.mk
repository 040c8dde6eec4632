bin_PROGRAMS += timem
timem_SOURCES = src/cli/timem.c
