program_sources += files(
  'chunk.c',
  'copier.c',
  'loss.c',
  'merge.c',
  'overlay.c',
  'plausible.c',
  'schema.c',
  'schema_tables.c',
)
