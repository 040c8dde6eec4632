AC_DEFUN([TIMEM_COUNTERS], [
TIMEM_LIBRARY([papi], [PAPI], [papi.h], [papi], [PAPI_library_init], [PAPI presets], [libpapi-dev])
TIMEM_LIBRARY([pfm], [PFM], [perfmon/pfmlib_perf_event.h], [pfm], [pfm_initialize],
              [native events], [libpfm4-dev])
])
