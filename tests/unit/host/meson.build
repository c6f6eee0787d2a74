unit_tests = ['containers']
unit_tests += ['cgroup_pattern']
