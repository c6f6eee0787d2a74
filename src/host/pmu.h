/* The sources of perf events, as sysfs describes them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

#define PMU_ROOT "/sys/bus/event_source/devices"

/* Both strings are borrowed. Tests give another root. */
struct pmu {
	const char *root;
	const char *name;
};

/* Where a term's value goes: its bits, lowest first, fill those of `mask` in one config word. */
struct pmu_field {
	unsigned word; /* 0 for `config`, up to 3 for `config3` */
	uint64_t mask;
};

/* Each of these returns 1, or 0 if there is no such thing, or -1 if it cannot be understood. */
int pmu_type(const struct pmu *pmu, uint32_t *type, struct hc_error *error);
int pmu_field(const struct pmu *pmu, const char *term, struct pmu_field *field,
	      struct hc_error *error);

/* The terms that a named event stands for, such as "event=0x3c,umask=0x1". Returns the same. */
int pmu_alias(const struct pmu *pmu, const char *alias, struct buffer *terms,
	      struct hc_error *error);

/* What one count of an event stands for. */
struct pmu_scale {
	double factor; /* 0 if the PMU gives none, which is 1 */
	char unit[24]; /* like "Joules" or "MiB"; or "" */
};

/* That of a named event. Returns 0, or -1 if it cannot be understood. */
int pmu_scale(const struct pmu *pmu, const char *alias, struct pmu_scale *scale,
	      struct hc_error *error);

/*
 * Where a PMU's events are opened. The list changes as CPUs come and go, so it is read when needed.
 * A zeroed one stands for every CPU.
 */
struct pmu_cpus {
	char *path;     /* of the list; its owner frees it */
	bool is_shared; /* each listed CPU counts for several, such as all of its package */
};

/* Returns 0, or -1 if the list cannot be understood. */
int pmu_cpus(const struct pmu *pmu, struct pmu_cpus *cpus, struct hc_error *error);
bool pmu_cpus_have(const struct pmu_cpus *cpus, int cpu);

/* Append names in sorted order, each with its NUL. `folder` is "format" or "events". */
void pmu_list(const char *root, struct buffer *names);
void pmu_list_folder(const struct pmu *pmu, const char *folder, struct buffer *names);
