unit_tests = ['explanation', 'flame', 'meter', 'container_source', 'lives', 'profile', 'quality', 'snapshot', 'tally']
unit_tests += ['intervals', 'latency', 'live_source', 'loss_effect', 'selectors']
