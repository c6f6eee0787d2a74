#include "bpf/refusal.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>

#include "base/file.h"
#include "base/units.h"
#include "host/limits.h"

bool kernel_is_locked_down(void)
{
	AUTO_BUFFER struct buffer levels = { 0 };

	return file_read(AT_FDCWD, "/sys/kernel/security/lockdown", KIB, &levels, NULL) == 0 &&
	       strstr(levels.data, "[confidentiality]");
}

static int try_program(bool reads_kernel)
{
	const struct bpf_insn steps[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_1,
		  .src_reg = BPF_REG_10 },
		{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2, .imm = 8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	size_t count = reads_kernel ? LENGTH(steps) : 2;
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL",
					       steps + LENGTH(steps) - count, count, NULL);

	return program < 0 ? -program : 0;
}

int bpf_try_tracing(void)
{
	return try_program(true);
}

bool bpf_is_locked_down(int code)
{
	return kernel_is_locked_down() || (code == EINVAL && try_program(false) == 0);
}

static int explain_permission(struct hc_error *error)
{
	if (has_capability(CAP_SYS_ADMIN) ||
	    (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return error_set(
			error, EPERM,
			"BPF is not permitted even with CAP_BPF and CAP_PERFMON, as under a "
			"seccomp filter, a security module or a user namespace; see "
			"`hindcast doctor`");
	return error_set(error, EPERM, "BPF is not permitted; run %swith CAP_BPF and CAP_PERFMON",
			 geteuid() ? "as root, or " : "");
}

int bpf_explain_refusal(struct hc_error *error)
{
	int code = errno;
	int simplest = bpf_try_tracing();

	if (bpf_is_locked_down(simplest))
		return error_set(error, EPERM,
				 "kernel lockdown keeps BPF programs from reading the "
				 "kernel; " LOCKDOWN_REMEDY);
	/* The verifier says EACCES of a program that it finds unsafe, too. */
	if (code == EPERM || simplest == EPERM || simplest == EACCES)
		return explain_permission(error);
	if (access(KERNEL_BTF, R_OK) < 0)
		return error_set(error, ENOTSUP,
				 KERNEL_BTF
				 " cannot be read; it takes a kernel with CONFIG_DEBUG_INFO_BTF");
	errno = simplest ?: code;
	return error_system(error, simplest ? "the kernel loads no tracing programs"
					    : "the kernel refused the BPF program");
}
