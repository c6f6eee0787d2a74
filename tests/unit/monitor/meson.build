unit_tests += [
]
unit_tests += ['cache_groups']
