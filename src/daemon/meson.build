program_sources += files(
  'base.c',
  'ini.c',
)
