unit_tests = ['address', 'shipper']
