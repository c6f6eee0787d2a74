unit_tests = ['archiver', 'overload', 'replay']
unit_tests += ['dump_names', 'record_options']
unit_tests += ['fields']
unit_tests += ['backlog', 'deep_stacks']
