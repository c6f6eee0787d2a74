program_sources += files(
  'condition_check.c',
  'firing.c',
  'snapshot_saver.c',
  'trigger.c',
  'triggers.c',
)
