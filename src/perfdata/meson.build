program_sources += files(
  'describe.c',
  'synthesis.c',
  'writer.c',
)
