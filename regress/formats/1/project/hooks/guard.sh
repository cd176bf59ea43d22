#!/bin/sh
grep -q "touch hooked" || exit 0; echo guarded >&2; exit 2
