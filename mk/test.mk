# The tests on this machine. ONLY="WORD.." runs those with one of the words in their name.
RUN_TESTS = PI_BUILD=$(BUILD) $(PYTHON) tests/run.py $(ONLY)

# GCC's shared UBSan library ignores log_path beside ASan's, and the runner reads that log.
SANITIZE_CFLAGS := -O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all
SANITIZE_LDFLAGS = $(if $(findstring clang,$(shell $(CC) --version)),,-static-libasan -static-libubsan)
BENCHMARKS = $(sort $(wildcard $(if $(ONLY),$(ONLY:%=tests/bench/bench_*%*.py),tests/bench/bench_*.py)))

.PHONY: test test-programs test-sanitize bench

test: ## install what is lacking, then run the unit and end-to-end tests; ONLY="WORD.." picks some
	@$(INSTALL_PACKAGES) build test
	+@$(PARALLEL_MAKE) --silent test-programs
	@$(RUN_TESTS)

test-programs: all $(UNIT_PROGRAMS)

test-sanitize: ## the same under AddressSanitizer and UBSan; any report fails
	+@$(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitize \
		CFLAGS="$(SANITIZE_CFLAGS)" LDFLAGS="$(SANITIZE_LDFLAGS)"

bench: ## run the benchmarks one at a time, and fail if a goal is missed; ONLY="WORD.." picks some
	$(if $(BENCHMARKS),,$(error no name in tests/bench has one of the words: $(ONLY)))
	@$(INSTALL_PACKAGES) build bench
	+@$(PARALLEL_MAKE) --silent all
	+@test "$$(uname -m)" != x86_64 || $(MAKE) --no-print-directory device ARCH=amd64
	@status=0; for script in $(BENCHMARKS); do \
		PI_BUILD=$(BUILD) $(PYTHON) $$script || status=1; \
	done; exit $$status
