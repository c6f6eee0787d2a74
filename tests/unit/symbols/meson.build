unit_tests = ['binaries', 'kallsyms', 'sandbox']
