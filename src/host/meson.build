program_sources += files(
  'cgroup_pattern.c',
)
