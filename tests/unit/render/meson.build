unit_tests = ['answers', 'writers', 'perfdata']
