"""What fluxtrace puts in the traced process. It reports; Go reasons. PYTEST_DONT_REWRITE"""
