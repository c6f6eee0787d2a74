program_sources += files(
  'coverage.c',
  'intervals.c',
  'keys.c',
  'loss_effect.c',
  'sample_gaps.c',
  'scan.c',
  'selection.c',
  'selectors.c',
  'source.c',
  'values.c',
)
