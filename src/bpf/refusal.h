/* Why the kernel refuses a BPF program that traces it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define LOCKDOWN_REMEDY "it takes a boot with lockdown=integrity or less"

/* At `integrity`, the level of Secure Boot, all that we use still works. */
bool kernel_is_locked_down(void);

/* Loads a program that reads the kernel, and attaches it nowhere. Returns 0, or an errno value. */
int bpf_try_tracing(void);

/* For what that returned. It tells lockdown even where securityfs is not mounted. */
bool bpf_is_locked_down(int code);

/* Fills in `error` with the cause of `errno` and its remedy, and returns -1. */
int bpf_explain_refusal(struct hc_error *error);
