unit_tests = ['address', 'batch', 'shipper']
