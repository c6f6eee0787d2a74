unit_tests = ['http_command', 'base', 'channel', 'config', 'ini', 'log', 'session', 'watch']
unit_tests += ['trigger_rule', 'http_routes', 'privileges', 'tcp_peer']
