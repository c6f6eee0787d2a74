/* Sets of CPUs, as the kernel and perf write them: "0,2-3". */
#pragma once

#include "base/array.h"
#include "base/error.h"

#define CPUS_ONLINE_PATH "/sys/devices/system/cpu/online"

enum {
	CPU_LIMIT = 8192
};

/* In ascending order, each once. */
typedef ARRAY(int) cpu_list;

/* Both replace what `cpus` holds. */
int cpu_list_parse(const char *text, cpu_list *cpus, struct hc_error *error);
int cpu_list_online(cpu_list *cpus, struct hc_error *error);
