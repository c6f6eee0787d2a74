unit_tests += [
  'gauges',
  'tree',
]
unit_tests += ['cache_groups']
