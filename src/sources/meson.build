program_sources += files(
  'cached_source.c',
  'container_source.c',
  'counting_source.c',
  'debug_source.c',
  'joined_source.c',
  'live_source.c',
  'open_source.c',
  'perfdata_source.c',
  'store_source.c',
)
