library_sources += files(
  'array.c',
  'buffer.c',
  'error.c',
  'file.c',
  'map.c',
  'suggest.c',
)
program_sources += files(
  'checked_path.c',
  'lazy_library.c',
  'lock_file.c',
  'own_files.c',
  'row_set.c',
  'staged_file.c',
  'steps.c',
  'string_pool.c',
  'text.c',
  'time_formats.c',
  'time_parse.c',
  'timed_worker.c',
  'times.c',
  'units.c',
  'worker.c',
)
program_dependencies += [
  compiler.find_library('unistring'),
  dependency('libxxhash'),
  dependency('threads'),
]
