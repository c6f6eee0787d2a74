unit_tests = ['base', 'channel', 'config', 'ini', 'log', 'session', 'watch']
