program_sources += files(
  'cgroup_labels.c',
  'fields.c',
  'resolver.c',
  'resolver_samples.c',
  'sample_counts.c',
  'stack.c',
)
