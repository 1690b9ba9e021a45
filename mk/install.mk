# Installs under $(DESTDIR)$(PREFIX), and makes the source tarball and the Debian packages.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
INSTALL ?= install
VERSION := $(shell sed -n 's/.*PI_VERSION "\(.*\)"/\1/p' base/version.h)

# piprof looks for its library here, from where it stands itself, so the tree can be moved.
PRELOAD_DIR = $(DESTDIR)$(BINDIR)/../lib/piprof
MAN_DIR = $(DESTDIR)$(DATADIR)/man/man1
COMPLETION_DIR = $(DESTDIR)$(DATADIR)/bash-completion/completions
DOC_DIR = $(DESTDIR)$(DATADIR)/doc

install_program = \
	$(INSTALL) -D -m 755 $(BUILD)/$(1) "$(DESTDIR)$(BINDIR)/$(1)" && \
	$(INSTALL) -D -m 644 docs/man/$(1).1 "$(MAN_DIR)/$(1).1" && \
	$(INSTALL) -D -m 644 packaging/completion.bash "$(COMPLETION_DIR)/$(1)"
install_example = \
	sed 's|@BINDIR@|$(BINDIR)|' packaging/$(1) | \
	$(INSTALL) -D -m $(2) /dev/stdin "$(DOC_DIR)/piprof/examples/$(1)"

.PHONY: install install-piprof install-piview uninstall dist deb man
install: install-piprof install-piview ## install both programs; honours PREFIX and DESTDIR

install-piprof: piprof ## install the recorder alone, as into a device's root file system
	$(call install_program,piprof)
	$(INSTALL) -D -m 644 $(BUILD)/libpiprof.so "$(PRELOAD_DIR)/libpiprof.so"
	$(call install_example,piprof.service,644)
	$(call install_example,piprof.init,755)

install-piview: piview
	$(call install_program,piview)
	$(INSTALL) -D -m 644 -t "$(DOC_DIR)/piview" README.md
	$(INSTALL) -D -m 644 -t "$(DOC_DIR)/piview/docs" $(wildcard docs/*.md)
	$(INSTALL) -D -m 644 -t "$(DOC_DIR)/piview/docs/images" $(wildcard docs/images/*)

uninstall: ## remove what install put there
	rm -rf "$(PRELOAD_DIR)" "$(DOC_DIR)/piprof" "$(DOC_DIR)/piview"
	rm -f $(foreach name,piprof piview, \
		"$(DESTDIR)$(BINDIR)/$(name)" "$(MAN_DIR)/$(name).1" "$(COMPLETION_DIR)/$(name)")

dist: ## write build/pi-profiler-VERSION.tar.gz, the source of the latest commit
	@mkdir -p $(BUILD)
	git archive --prefix=pi-profiler-$(VERSION)/ -o $(BUILD)/pi-profiler-$(VERSION).tar.gz HEAD

deb: ## write the Debian packages of piprof and piview into build/
	@$(INSTALL_PACKAGES) build deb
	+@$(PARALLEL_MAKE) --silent all
	+@set -e; for name in piprof piview; do \
		rm -rf $(BUILD)/deb/$$name; \
		$(MAKE) --silent install-$$name PREFIX=/usr DESTDIR=$(BUILD)/deb/$$name; \
		scripts/make_deb.sh $$name $(VERSION) $(BUILD)/deb/$$name $(BUILD); \
	done

man: all ## rewrite the commands and options of the man pages from --help
	$(PYTHON) scripts/update_man_page.py $(BUILD)/piprof docs/man/piprof.1
	$(PYTHON) scripts/update_man_page.py $(BUILD)/piview docs/man/piview.1
