program_sources += files(
  'kallsyms.c',
  'kernel.c',
  'ksymbols.c',
)
