#!/usr/bin/env atf-sh
# The sandbox's own tests on Debian 12's kernel, with Landlock ABI 2, in an emulator.
. "$KIGI_SOURCE/regress/interop/lib.sh"

# Emulation is some thirty times slower, so these are the cases that lean on the kernel most.
CASES='cmdline/cell_process_test:the_hosts_listeners_are_out_of_reach
cmdline/tier_test:it_takes_landlock_abi_3'

test_case the_sandbox_holds_on_linux_6_1
the_sandbox_holds_on_linux_6_1_head() { atf_set timeout 900; }
the_sandbox_holds_on_linux_6_1() {
	counterpart linux-image
	mkdir initial
	cp "$COUNTERPART"/*.ko /bin/busybox initial
	cp "$KIGI_SOURCE/regress/interop/guest" initial/init
	echo "$CASES" >initial/cases
	(cd initial && find . | busybox cpio -o -H newc 2>/dev/null) >initial.cpio
	qemu-system-x86_64 -accel tcg -nic none -smp 2 -m 1024 -nodefaults -display none -no-reboot \
	    -serial file:console -kernel "$COUNTERPART"/vmlinuz-* -initrd initial.cpio \
	    -append "console=ttyS0 quiet panic=-1 mitigations=off tester=$(id -u)" \
	    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap
	tr -d '\r' <console | tee results
	atf_check -o 'match:^Linux 6\.1\.' -o 'match:^status 0$' \
	    -o "match:^$(echo "$CASES" | wc -w) passed, 0 failed, 0 skipped" cat results
}
