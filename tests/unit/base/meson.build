unit_tests = ['bytes', 'containers', 'lane', 'steps', 'text', 'times', 'units', 'worker']
unit_tests += ['checked_path', 'lock_file']
unit_tests += ['cpu_budget', 'quota', 'shares']
