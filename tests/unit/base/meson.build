unit_tests = ['bytes', 'containers', 'lane', 'steps', 'text', 'times', 'units', 'worker']
