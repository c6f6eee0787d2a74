program_sources += files(
  'replay.c',
  'replay_cache.c',
  'replay_symbols.c',
)
