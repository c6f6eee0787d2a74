program_sources += files(
  'block.c',
  'catalog.c',
  'chunk.c',
  'column.c',
  'payload.c',
  'schema.c',
  'seal.c',
  'segment_reader.c',
  'segment_writer.c',
  'store.c',
  'writer.c',
)
program_dependencies += [dependency('libzstd'), dependency('libxxhash')]
