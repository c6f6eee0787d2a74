unit_tests = ['chunk', 'outbox', 'segment', 'summary', 'writer']
