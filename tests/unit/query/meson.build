unit_tests = ['lives', 'profile', 'snapshot']
