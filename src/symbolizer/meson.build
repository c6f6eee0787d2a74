program_sources += files(
  'offline.c',
  'offline_code.c',
  'offline_kernel.c',
  'symbolizer.c',
)
