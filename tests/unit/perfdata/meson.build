unit_tests = ['reader']
