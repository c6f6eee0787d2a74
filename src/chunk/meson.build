program_sources += files(
  'chunk.c',
  'copier.c',
  'importer.c',
  'loss.c',
  'overlay.c',
  'plausible.c',
  'schema.c',
)
