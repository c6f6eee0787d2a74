unit_tests = ['overload', 'replay']
