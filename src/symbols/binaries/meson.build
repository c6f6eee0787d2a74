program_sources += files(
  'binaries.c',
  'held_files.c',
  'load.c',
  'load_threads.c',
  'loader.c',
  'moved_code.c',
)
