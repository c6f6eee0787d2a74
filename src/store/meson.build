program_sources += files(
  'block.c',
  'catalog.c',
  'chunk.c',
  'column.c',
  'copier.c',
  'payload.c',
  'retention.c',
  'rollup.c',
  'schema.c',
  'seal.c',
  'segment_reader.c',
  'segment_writer.c',
  'store.c',
  'summary.c',
  'writer.c',
)
program_dependencies += [dependency('libzstd'), dependency('libxxhash')]
