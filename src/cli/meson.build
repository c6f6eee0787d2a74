program_sources += files(
  'options.c',
)
