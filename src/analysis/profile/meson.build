program_sources += files(
  'profile.c',
  'profile_merge.c',
  'profile_scan.c',
  'profile_values.c',
  'quality.c',
)
