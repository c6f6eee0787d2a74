program_sources += files(
  'history.c',
  'history_output.c',
  'overload.c',
  'storage_message.c',
  'store_thread.c',
  'task_wakeup.c',
)
