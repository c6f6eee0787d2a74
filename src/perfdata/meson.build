program_sources += files(
  'describe.c',
  'read_batch.c',
  'read_events.c',
  'read_features.c',
  'read_header.c',
  'read_index.c',
  'read_order.c',
  'reader.c',
  'splitter.c',
  'synthesis.c',
  'writer.c',
)
