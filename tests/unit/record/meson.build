unit_tests = ['overload', 'replay']
unit_tests += ['dump_names', 'record_options']
unit_tests += ['fields']
