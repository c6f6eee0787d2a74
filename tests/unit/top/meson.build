unit_tests = ['model', 'view']
