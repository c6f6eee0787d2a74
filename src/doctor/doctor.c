#include "doctor/doctor.h"

/* The config comes before those that depend on it. */
static const struct {
	const char *name;
	check *run;
} checks[] = {
	{ "kernel", check_kernel },
	{ "config", check_config },
	{ "base", check_base },
	{ "sampling", check_sampling },
	{ "rate", check_rate },
	{ "locked-memory", check_locked_memory },
	{ "cgroups", check_cgroups },
	{ "namespaces", check_namespaces },
	{ "kernel-names", check_kernel_names },
	{ "binaries", check_binaries },
	{ "tracepoints", check_tracepoints },
	{ "hardware-counters", check_counters },
	{ "pressure", check_pressure },
	{ "bpf", check_bpf },
	{ "resctrl", check_resctrl },
};

int doctor_run(struct doctor *doctor, const struct place *place, struct hc_error *error)
{
	struct subject subject = { .place = place };

	if (!array_reserve(&doctor->findings, LENGTH(checks)))
		return error_memory(error);
	for (size_t i = 0; i < LENGTH(checks); i++) {
		struct finding *finding = &doctor->findings.items[doctor->findings.count++];

		*finding = (struct finding){ .check = checks[i].name };
		checks[i].run(finding, &subject);
	}
	config_free(&subject.config);
	return 0;
}
