program_sources += files(
  'monitoring.c',
  'readings_thread.c',
)
