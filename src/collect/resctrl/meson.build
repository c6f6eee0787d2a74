program_sources += files(
  'cache.c',
  'cache_groups.c',
  'cache_threads.c',
)
