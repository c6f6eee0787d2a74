program_sources += files(
  'ini.c',
)
