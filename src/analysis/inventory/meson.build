program_sources += files(
  'inventory.c',
)
