program_sources += files(
  'blkio_check.c',
  'block_devices.c',
  'cgroup_files.c',
  'cgroups_collector.c',
  'gauge_state.c',
  'gauge_table.c',
  'gauges.c',
  'io_count.c',
  'removals.c',
)
