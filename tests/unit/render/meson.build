unit_tests = ['why', 'pictures', 'answers', 'writers', 'perfdata']
