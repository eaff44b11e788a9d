m4_include([src/output/export/configure.m4])
