/* The added columns that every recording has, and that advice and findings rest on. */
#ifndef TIMEM_ADDED_COLUMNS_H
#define TIMEM_ADDED_COLUMNS_H

#define COLUMN_HUGETLB "hugetlb_bytes"
#define COLUMN_PAGE_TABLES "page_table_bytes"
#define COLUMN_LEAST_NEEDED "least_needed_bytes"
#define COLUMN_STOPPED "stopped_ns"
#define COLUMN_STORAGE_WAIT "storage_wait_ns"
#define COLUMN_NETWORK_WAIT "network_wait_ns"

#endif
