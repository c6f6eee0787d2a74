unit_tests += [
  'gauges',
  'io_count',
  'tree',
  'wait_fold',
  'wait_ledger',
  'wait_spans',
]
unit_tests += ['cache_groups']
