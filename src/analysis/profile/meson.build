program_sources += files(
  'profile.c',
  'profile_build.c',
  'profile_values.c',
  'quality.c',
)
