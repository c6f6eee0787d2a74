library_sources += files(
  'cgroups.c',
  'collect.c',
  'mapping.c',
  'space.c',
  'survey.c',
  'task.c',
  'tasks.c',
  'tracker.c',
  'update.c',
)
program_sources += files('service.c')
