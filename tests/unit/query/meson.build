unit_tests = ['meter', 'container_source', 'lives', 'profile', 'quality', 'snapshot']
