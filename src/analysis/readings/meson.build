program_sources += files(
  'ratios.c',
  'tally_scan.c',
  'tally_tree.c',
)
