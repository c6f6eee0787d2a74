unit_tests += [
  'gauges',
  'io_count',
  'tree',
  'wait_ledger',
]
unit_tests += ['cache_groups']
