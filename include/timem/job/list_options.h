/* How a list of jobs is grouped and sorted. */
#ifndef TIMEM_LIST_OPTIONS_H
#define TIMEM_LIST_OPTIONS_H

enum job_key {
    JOB_KEY_NONE,
    JOB_KEY_USER,
    JOB_KEY_ACCOUNT,
    JOB_KEY_NAME,
    JOB_KEY_PROGRAM
};

enum job_order {
    JOB_ORDER_DEFAULT,
    JOB_ORDER_WASTE,
    JOB_ORDER_CPU,
    JOB_ORDER_MEMORY,
    JOB_ORDER_TIME
};

#endif
