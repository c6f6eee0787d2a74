unit_tests = ['reader']
unit_tests += ['annex', 'writer']
