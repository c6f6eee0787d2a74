program_sources += files(
  'task_list.c',
)
