program_sources += files(
  'jit.c',
  'jit_file.c',
  'jit_search.c',
)
