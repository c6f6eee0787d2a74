unit_tests = []
unit_tests += ['containers']
