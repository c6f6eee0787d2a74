unit_tests = ['pictures', 'answers', 'writers', 'perfdata']
