unit_tests = ['bytes', 'containers', 'text', 'times', 'units', 'worker']
