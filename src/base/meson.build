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
  'cpu_budget.c',
  'cpu_meter.c',
  'lane.c',
  'library.c',
  'lock_file.c',
  'own.c',
  'quota.c',
  'row_set.c',
  'shares.c',
  'steps.c',
  'string_pool.c',
  'text.c',
  'time_formats.c',
  'time_parse.c',
  'times.c',
  'units.c',
  'worker.c',
)
program_dependencies += [dependency('libxxhash'), dependency('threads')]
program_dependencies += compiler.find_library('unistring')
