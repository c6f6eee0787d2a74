unit_tests = ['arch_x86_64', 'binaries', 'code_flow', 'code_map', 'confine', 'debug_info', 'jit',
              'jit_file', 'jit_search', 'kallsyms', 'ksymbols', 'parse', 'sandbox', 'table',
              'table_cache', 'unwind']
