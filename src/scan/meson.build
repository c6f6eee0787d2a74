program_sources += files(
  'coverage.c',
  'intervals.c',
  'keys.c',
  'loss_effect.c',
  'sample_gaps.c',
  'scan.c',
  'selected.c',
  'selection.c',
  'selectors.c',
  'source.c',
  'spool.c',
  'values.c',
)
