program_sources += files(
  'build_changes.c',
  'builds.c',
  'comparison.c',
  'merged_source.c',
)
