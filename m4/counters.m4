AC_DEFUN([TIMEM_COUNTERS], [
TIMEM_LIBRARY([papi], [PAPI], [papi.h], [papi], [PAPI_library_init], [PAPI presets], [libpapi-dev])
# PAPI installs the libpfm4 that it was made for beside itself, and another may not know its CPUs.
AS_IF([test "$have_papi" = yes && test -z "${with_pfm+set}" &&
       test -e "$with_papi/include/perfmon/pfmlib_perf_event.h" &&
       { test -e "$with_papi/lib/libpfm.so" || test -e "$with_papi/lib64/libpfm.so"; }],
      [AS_CASE([$with_papi], [""|yes], [], [with_pfm=$with_papi])])
TIMEM_LIBRARY([pfm], [PFM], [perfmon/pfmlib_perf_event.h], [pfm], [pfm_initialize],
              [native events and presets], [libpfm4-dev])
])
