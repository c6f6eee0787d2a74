unit_tests = ['binaries', 'kallsyms', 'parse', 'sandbox', 'table', 'unwind']
