unit_tests = ['containers']
