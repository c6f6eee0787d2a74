program_sources += files(
  'ratios.c',
  'tally.c',
  'tally_scan.c',
  'tally_tree.c',
)
