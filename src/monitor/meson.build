program_sources += files(
  'cgroup_quota.c',
  'hierarchy.c',
  'hierarchy_watch.c',
  'readings_writer.c',
  'rules.c',
  'tree.c',
)
