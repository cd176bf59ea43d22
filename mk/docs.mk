# The manual is built into kigi-tui, for /docs. Two of its pages are also the source of a man page.

CONFIG_PAGE = $(BUILD)/share/man/man5/kigi-config.5
SANDBOX_PAGE = $(BUILD)/share/man/man7/kigi-sandbox.7

all: $(CONFIG_PAGE) $(SANDBOX_PAGE)
lint-manual: $(CONFIG_PAGE) $(SANDBOX_PAGE)

$(BUILD)/obj/ui/tui/manual.o: $(BUILD)/obj/manual.txt
$(BUILD)/obj/ui/tui/manual.o: COMMON_FLAGS += -Wa,-I$(BUILD)/obj

$(BUILD)/obj/manual.txt: $(sort $(wildcard CHANGELOG.md README.md docs/*.md))
	@mkdir -p $(@D)
	@for page in $^; do printf '%s\0' "$$(basename $$page .md)"; cat $$page; printf '\0'; done >$@

# $1: the page's one-line summary. It takes its date from kigi(1).
man_page = mkdir -p $(@D) && awk -v name=$(basename $(@F)) -v section=$(subst .,,$(suffix $@)) \
    -v summary='$1' -v date="$$(sed -n 's/^\.Dd //p' docs/kigi.1)" -f mk/mdoc.awk $< >$@

$(CONFIG_PAGE): docs/configuration.md docs/kigi.1 mk/mdoc.awk
	@$(call man_page,settings of the kigi coding agent)

$(SANDBOX_PAGE): docs/sandbox.md docs/kigi.1 mk/mdoc.awk
	@$(call man_page,what the tools of the kigi coding agent may touch)
