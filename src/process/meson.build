program_sources += files(
  'channel.c',
  'commands.c',
  'confine.c',
  'control.c',
  'cost.c',
  'disk_queue.c',
  'log.c',
  'privileges.c',
  'sandbox.c',
  'spawn.c',
  'workload.c',
)
program_dependencies += dependency('libseccomp')
