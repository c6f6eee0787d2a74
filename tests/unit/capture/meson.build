unit_tests = ['backward', 'cursor', 'decode', 'losses', 'map', 'open', 'stream', 'syntax']
