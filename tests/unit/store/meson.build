unit_tests = ['chunk', 'outbox', 'plausible', 'segment', 'summary', 'writer']
