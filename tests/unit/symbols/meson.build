unit_tests = ['arch_x86_64', 'binaries', 'code_flow', 'code_map', 'confine', 'debug_info', 'jit_file', 'kallsyms', 'ksymbols', 'parse', 'sandbox', 'table', 'unwind']
