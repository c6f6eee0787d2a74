library_sources += files(
  'array.c',
  'buffer.c',
  'error.c',
  'file.c',
  'map.c',
  'suggest.c',
)
program_sources += files(
  'lane.c',
  'library.c',
  'own.c',
  'row_set.c',
  'string_pool.c',
  'text.c',
  'times.c',
  'units.c',
  'worker.c',
)
program_dependencies += [dependency('libxxhash'), dependency('threads')]
program_dependencies += compiler.find_library('unistring')
