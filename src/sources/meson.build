program_sources += files(
  'container_source.c',
  'counting_source.c',
  'debug_source.c',
  'joined_source.c',
  'live_source.c',
  'perfdata_source.c',
  'store_source.c',
)
