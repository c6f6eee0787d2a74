program_sources += files(
  'binaries.c',
  'held_files.c',
  'load.c',
  'loader.c',
  'moved_code.c',
)
