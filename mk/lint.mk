# Static checks. A stamp under $(BUILD)/lint records each file that passed, so only changed files
# are checked again. FILES="PATH.." limits the run to those files and folders.
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
LINT := $(BUILD)/lint

FILES ?= analyzer base device format packaging scripts symbols tests .ci
LINTED := $(patsubst ./%,%,$(shell find $(wildcard $(FILES)) -type f -not -path 'tests/data/*'))
LINTED_C := $(filter %.c %.h %.cpp,$(LINTED))
LINTED_PYTHON := $(filter %.py,$(LINTED))
LINTED_SHELL := $(filter %.sh %.bash %.init .ci/run,$(LINTED))
TYPED_PYTHON := $(filter scripts/% tests/run.py tests/bench/% tests/device/harness/%,$(LINTED_PYTHON))
# Kernel modules compile only inside the kernel's own build, which has its own warnings.
TIDIED_C := $(filter-out tests/device/modules/%,$(filter %.c,$(LINTED_C)))

# The analyzer gives up on a function after this many steps, which bounds the time of a file.
TIDY_FLAGS := -Xclang -analyzer-config -Xclang max-nodes=10000

LINT_STAMPS := $(LINTED_C:%=$(LINT)/%.style) $(TIDIED_C:%=$(LINT)/%.tidy) \
	$(LINTED_SHELL:%=$(LINT)/%.shellcheck)

.PHONY: lint lint-checks lint-folders lint-python format
lint: ## check the style and the rule on folders; FILES="PATH.." for some files only
	$(if $(filter command line,$(origin FILES)),$(foreach path,$(FILES), \
		$(if $(wildcard $(path)),,$(error $(path): no such file or folder))))
	@$(INSTALL_PACKAGES) build test lint
	+@$(PARALLEL_MAKE) --keep-going lint-checks

lint-checks: lint-folders lint-python $(LINT_STAMPS)
	@echo "lint: clean"

$(LINT)/%.style: % .clang-format
	@mkdir -p $(@D)
	@$(CLANG_FORMAT) --dry-run --Werror $<
	@touch $@

# clang-tidy counts the warnings that it hid in system headers, so it speaks only on failure.
$(LINT)/%.tidy: % .clang-tidy $(shell find tests -name .clang-tidy)
	@mkdir -p $(@D)
	@$(CC) $(PROJECT_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	@$(CLANG_TIDY) --quiet $< -- $(PROJECT_FLAGS) $(TIDY_FLAGS) >$@.log 2>&1 || \
		{ cat $@.log; false; }
	@mv $@.log $@

$(LINT)/%.shellcheck: %
	@mkdir -p $(@D)
	@shellcheck --external-sources $<
	@touch $@

# These take longer to start than to check, so each gets all of its files at once.
lint-folders:
	@$(PYTHON) scripts/check_folders.py mk/folders.txt $(LINTED_C)

lint-python:
	@$(if $(LINTED_PYTHON),flake8 $(LINTED_PYTHON))
	@$(if $(TYPED_PYTHON),mypy --cache-dir $(LINT)/mypy $(TYPED_PYTHON))

format: ## rewrite the C files in the project's style; takes FILES too
	$(CLANG_FORMAT) -i $(LINTED_C)

-include $(wildcard $(TIDIED_C:%=$(LINT)/%.tidy.d))
