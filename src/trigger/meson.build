program_sources += files(
  'condition_check.c',
  'firing.c',
  'snapshot_saver.c',
  'trigger.c',
  'trigger_cycle.c',
  'triggers.c',
)
