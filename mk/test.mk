# The tests on this machine. ONLY="WORD.." runs those with one of the words in their name.
.PHONY: test test-programs

test: ## run the unit and end-to-end tests; ONLY="WORD.." picks some by name
	+@$(PARALLEL_MAKE) test-programs
	@PI_BUILD=$(BUILD) $(PYTHON) tests/run.py $(ONLY)

test-programs: all $(UNIT_PROGRAMS)
