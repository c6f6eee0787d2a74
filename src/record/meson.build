program_sources += files(
  'control.c',
)
