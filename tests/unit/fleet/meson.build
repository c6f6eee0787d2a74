unit_tests = ['address', 'batch', 'kills', 'shipper']
