unit_tests = ['bytes', 'containers', 'lane', 'text', 'times', 'units', 'worker']
