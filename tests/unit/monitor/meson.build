unit_tests += [
  'gauges',
  'tree',
  'wait_ledger',
]
unit_tests += ['cache_groups']
