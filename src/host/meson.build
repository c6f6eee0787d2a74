library_sources += files(
  'cgroupfs.c',
  'cpus.c',
  'limits.c',
  'mountinfo.c',
  'namespaces.c',
  'pmu.c',
  'procfs.c',
  'tracefs.c',
)
program_sources += files(
  'cgroup_pattern.c',
  'container_files.c',
  'container_path.c',
  'resctrl.c',
  'service_path.c',
)
program_dependencies += dependency('json-c')
