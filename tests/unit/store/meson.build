unit_tests = ['chunk', 'golden', 'outbox', 'plausible', 'segment', 'summary', 'writer']
