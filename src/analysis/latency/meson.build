program_sources += files(
  'latency.c',
  'pairing.c',
  'pairs.c',
)
