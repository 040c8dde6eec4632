# What timem-report and the unit tests link to, beyond LDADD.
report_libs = -lm
