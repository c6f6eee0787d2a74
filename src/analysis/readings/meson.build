program_sources += files(
  'ratios.c',
  'tally.c',
  'tally_tree.c',
)
