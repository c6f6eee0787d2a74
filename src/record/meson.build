program_sources += files(
  'control.c',
)
program_sources += files(
  'archiver.c',
  'backlog.c',
  'cgroup_labels.c',
  'history.c',
  'inquiries.c',
  'overload.c',
  'replay.c',
  'replay_symbols.c',
  'resolver.c',
  'roster.c',
  'sampler.c',
  'scribe.c',
  'stack.c',
)
