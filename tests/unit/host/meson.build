unit_tests = ['containers']
unit_tests += ['cgroup_pattern']
unit_tests += ['cgroupfs', 'procfs']
unit_tests += ['resctrl']
