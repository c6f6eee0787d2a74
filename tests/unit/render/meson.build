unit_tests = ['answers', 'writers']
