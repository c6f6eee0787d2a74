program_sources += files(
  'disk_report.c',
  'history.c',
  'history_output.c',
  'overload.c',
  'store_thread.c',
  'task_wakeup.c',
  'wait_resolver.c',
)
