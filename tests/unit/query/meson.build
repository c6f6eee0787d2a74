unit_tests = ['lives', 'profile']
