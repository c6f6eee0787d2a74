unit_tests = ['chunk', 'segment', 'writer']
