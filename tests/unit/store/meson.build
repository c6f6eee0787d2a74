unit_tests = ['age_clock', 'chunk', 'golden', 'outbox', 'plausible', 'segment', 'summary', 'writer']
unit_tests += ['reserve']
