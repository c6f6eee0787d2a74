unit_tests = ['cgroups', 'service', 'space', 'tasks', 'tracker']
