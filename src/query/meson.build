program_sources += files(
  'coverage.c',
  'inventory.c',
  'keys.c',
  'lives.c',
  'perfdata_source.c',
  'profile.c',
  'profile_build.c',
  'scan.c',
  'selection.c',
  'snapshot.c',
  'source.c',
  'store_source.c',
)
