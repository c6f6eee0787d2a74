unit_tests = []
