/* The memory that cJSON uses in timem-report. */
#ifndef TIMEM_JSON_MEMORY_H
#define TIMEM_JSON_MEMORY_H

/* Call before any use of cJSON. It is a shared library, so the linker cannot apply the rule in
 * out_of_memory.c to its calls: these hooks do. They also reuse its small blocks. */
void json_memory_install(void);

#endif
