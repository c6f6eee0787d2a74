program_sources += files(
  'chunk.c',
  'copier.c',
  'importer.c',
  'overlay.c',
  'plausible.c',
  'schema.c',
)
