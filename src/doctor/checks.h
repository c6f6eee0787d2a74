/* The doctor's checks, and what they share. */
#pragma once

#include <linux/perf_event.h>

#include "settings/config.h"

#define AS_ROOT "sudo hindcast daemon start"

enum verdict {
	VERDICT_OK,
	VERDICT_LIMITED, /* history works, with less */
	VERDICT_FAILED,  /* history cannot start */
};

struct finding {
	const char *check;
	enum verdict verdict;
	char detail[640];
	char remedy[640]; /* a shell command, or "" where there is none */
};

/* What the checks are about. `config` holds the defaults where the file is at fault. */
struct subject {
	const struct place *place;
	struct config config;
};

typedef void check(struct finding *finding, struct subject *subject);

/* What history cannot start without. */
check check_kernel, check_config, check_base, check_sampling, check_rate, check_locked_memory,
	check_cgroups, check_namespaces;

/* What adds to it. */
check check_kernel_names, check_binaries, check_tracepoints, check_counters, check_pressure,
	check_bpf, check_resctrl;

PRINTF(3) void finding_set(struct finding *finding, enum verdict verdict, const char *format, ...);
PRINTF(2) void finding_advise(struct finding *finding, const char *format, ...);
void finding_advise_privileges(struct finding *finding);

/* `text` as one word of a shell command. It lies in `word`. */
const char *shell_quote(struct buffer *word, const char *text);

/* These open an event and close it again. They return 0, or an errno value. */
int try_attributes(struct perf_event_attr *attributes, int target, int cpu, unsigned long flags);
int try_event(uint32_t type, uint64_t config, bool all_tasks);
