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
  'replay_memo.c',
  'replay_symbols.c',
  'resolver.c',
  'roster.c',
  'sampler.c',
  'scribe.c',
  'stack.c',
)
program_sources += files(
  'biography.c',
  'dump.c',
  'dump_names.c',
  'flight.c',
  'record_attributes.c',
  'record_file.c',
  'record_options.c',
  'record_table.c',
  'record_target.c',
  'record_values.c',
  'recorder_commands.c',
  'recorder_files.c',
  'recorder_start.c',
  'recording.c',
  'ring_copy.c',
  'spool.c',
  'witness.c',
  'workload.c',
)
program_sources += files(
  'field_text.c',
  'fields.c',
  'formats.c',
  'formats_parse.c',
  'live.c',
  'live_events.c',
  'probes.c',
)
program_dependencies += dependency('libtraceevent')
