program_sources += files(
  'collectors.c',
)
