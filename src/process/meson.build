program_sources += files(
  'child.c',
  'commands.c',
  'confine.c',
  'control.c',
  'cost.c',
  'disk_queue.c',
  'log.c',
  'message.c',
  'privileges.c',
  'sandbox.c',
  'workload.c',
)
program_dependencies += dependency('libseccomp')
