unit_tests = ['chunk', 'segment', 'summary', 'writer']
