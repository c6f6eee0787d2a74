library_sources += files(
  'cgroups.c',
  'collect.c',
  'mapping.c',
  'proc_scan.c',
  'space.c',
  'task.c',
  'tasks.c',
  'tracker.c',
  'update.c',
)
program_sources += files(
  'proc_queries.c',
  'service.c',
)
