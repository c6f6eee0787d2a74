program_sources += files(
  'ini.c',
  'keys.c',
  'values.c',
)
