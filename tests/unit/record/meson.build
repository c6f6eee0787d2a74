unit_tests = ['overload']
