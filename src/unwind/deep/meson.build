program_sources += files(
  'deep_stacks.c',
  'stack_ring.c',
)
