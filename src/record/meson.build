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
program_sources += files(
  'record_attributes.c',
  'record_options.c',
  'record_table.c',
  'record_target.c',
  'record_values.c',
  'workload.c',
)
