unit_tests = ['arch_x86_64', 'binaries', 'confine', 'kallsyms', 'parse', 'sandbox', 'table', 'unwind']
