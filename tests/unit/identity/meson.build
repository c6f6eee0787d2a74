unit_tests = ['cgroups', 'space', 'tasks', 'tracker']
