program_sources += files(
  'running_totals.c',
)
