#!/usr/bin/env atf-sh
# Every message from every kind of child. That takes too long to do twice in `make test`.
STRIDE=1
. "$KIGI_SOURCE/regress/cmdline/forgery.sh"
