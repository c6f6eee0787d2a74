/*
 * run_bpf STEP...: loads BPF programs that are attached to nothing, and has the kernel test them.
 *
 *   load=NAME   unload the last program, and load one of this name
 *   spin=MS     run it for this much CPU time
 *   filter=MS   spend this much in a seccomp filter of our own, which has no name
 *   comm=NAME   rename the thread
 *   pause       print a line, and wait for a byte of input
 */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

enum {
	FILTER_LENGTH = 200
};

static int call_bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	int result = (int)syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (result < 0)
		err(1, "bpf command %d", command);
	return result;
}

static int load(const char *name)
{
	/* r0 = 0; do r0++; while (r0 < 2000); return r0; */
	static const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_ALU64 | BPF_ADD, .imm = 1 },
		{ .code = BPF_JMP | BPF_JLT | BPF_K, .off = -2, .imm = 2000 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = sizeof(code) / sizeof(*code);
	attr.license = (uintptr_t) "Dual MIT/GPL";
	snprintf(attr.prog_name, sizeof(attr.prog_name), "%s", name);
	return call_bpf(BPF_PROG_LOAD, &attr);
}

static void spin(int program, long duration_ms)
{
	int64_t end_us = thread_cpu_time_us() + duration_ms * 1000;
	char packet[64] = { 0 };
	union bpf_attr attr;

	while (thread_cpu_time_us() < end_us) {
		memset(&attr, 0, sizeof(attr));
		attr.test.prog_fd = (uint32_t)program;
		attr.test.data_in = (uintptr_t)packet;
		attr.test.data_size_in = sizeof(packet);
		attr.test.repeat = 200;
		call_bpf(BPF_PROG_TEST_RUN, &attr);
	}
}

/* It reads an argument, or the kernel would work out its verdict once and never run it. */
static void spin_in_filter(long duration_ms)
{
	struct sock_filter code[FILTER_LENGTH] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16) };
	struct sock_fprog filter = { FILTER_LENGTH, code };

	for (int i = 1; i < FILTER_LENGTH - 1; i++)
		code[i] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, 3);
	code[FILTER_LENGTH - 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) < 0)
		err(1, "seccomp");
	for (int64_t end_us = thread_cpu_time_us() + duration_ms * 1000;
	     thread_cpu_time_us() < end_us;)
		for (int i = 0; i < 1000; i++)
			getppid();
}

int main(int count, char **steps)
{
	int program = -1;

	for (int i = 1; i < count; i++) {
		char *value = steps[i];
		const char *step = strsep(&value, "=");

		if (strcmp(step, "load") == 0) {
			close(program);
			program = load(value);
		} else if (strcmp(step, "spin") == 0) {
			spin(program, parse_number(value));
		} else if (strcmp(step, "filter") == 0) {
			spin_in_filter(parse_number(value));
		} else if (strcmp(step, "comm") == 0) {
			rename_thread(value);
		} else if (strcmp(step, "pause") != 0) {
			errx(2, "no step is called %s", step);
		} else if (dprintf(STDOUT_FILENO, "paused\n") < 0 || getchar() == EOF) {
			return 1;
		}
	}
	return 0;
}
