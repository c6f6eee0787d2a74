program_sources += files(
  'cgroup_pattern.c',
  'container_files.c',
  'container_path.c',
)
program_dependencies += dependency('json-c')
