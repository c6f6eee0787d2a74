unit_tests = ['container_source', 'lives', 'profile', 'quality', 'snapshot']
