program_sources += files(
  'ini.c',
  'keys.c',
  'options.c',
  'values.c',
)
