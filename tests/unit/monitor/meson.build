unit_tests += [
  'gauges',
  'io_count',
  'tree',
  'wait_fold',
  'wait_ledger',
]
unit_tests += ['cache_groups']
