program_sources += files(
  'cgroup_pattern.c',
  'container_files.c',
  'container_path.c',
  'resctrl.c',
)
program_dependencies += dependency('json-c')
library_sources += files(
  'cgroupfs.c',
  'cpus.c',
  'pmu.c',
  'procfs.c',
  'tracefs.c',
)
