#!/usr/bin/env atf-sh
# The sandbox's own tests on Debian 12's kernel, with Landlock ABI 2, in an emulator.
. "$KIGI_SOURCE/regress/interop/lib.sh"

# Emulation is slow, so these are the cases that lean on the kernel most.
CASES='tier_test:it_takes_landlock_abi_3
cell_process_test:a_moved_socket_is_out_of_reach_and_a_stale_one_can_go
cell_process_test:the_hosts_listeners_are_out_of_reach
cell_process_test:side_doors_are_shut
cell_process_test:root_keeps_no_capability
cell_view_test:only_the_workspace_is_writable
cell_view_test:env_files_are_hidden_until_granted
cell_seal_test:keys_and_records_are_unreadable
cell_git_test:control_files_cannot_be_changed
cell_git_test:the_safe_list_changes_and_reaches_nothing
cell_process_test:threads_pools_and_moves_work'

test_case the_sandbox_holds_on_linux_6_1
the_sandbox_holds_on_linux_6_1_head() { atf_set timeout 900; }
the_sandbox_holds_on_linux_6_1() {
	counterpart linux-image
	mkdir initial
	cp "$COUNTERPART"/*.ko /bin/busybox initial
	cp "$KIGI_SOURCE/regress/interop/guest" initial/init
	echo "$CASES" >initial/cases
	(cd initial && find . | busybox cpio -o -H newc 2>/dev/null) >initial.cpio
	qemu-system-x86_64 -accel tcg -nic none -m 1024 -nodefaults -display none -no-reboot \
	    -serial file:console -kernel "$COUNTERPART"/vmlinuz-* -initrd initial.cpio \
	    -append "console=ttyS0 quiet panic=-1 no_timer_check mitigations=off tester=$(id -u)" \
	    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap
	tr -d '\r' <console | tee results
	atf_check -o 'match:^Linux 6\.1\.' cat results
	atf_check_equal "$(echo "$CASES" | wc -l)" "$(grep -c '  ->  passed' results)"
}
