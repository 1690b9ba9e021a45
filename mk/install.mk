# Installs under $(DESTDIR)$(PREFIX).
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
INSTALL ?= install

.PHONY: install install-piprof install-piview uninstall
install: install-piprof install-piview ## install both programs; honours PREFIX and DESTDIR

install-piprof: ## install the recorder alone, as into a device's root file system
install-piprof install-piview: install-%: $(BUILD)/%
	$(INSTALL) -D -m 755 $< "$(DESTDIR)$(BINDIR)/$*"

uninstall: ## remove what install put there
	rm -f "$(DESTDIR)$(BINDIR)/piprof" "$(DESTDIR)$(BINDIR)/piview"
