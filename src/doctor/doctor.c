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

_Static_assert(LENGTH(checks) == CHECK_COUNT, "each check has a finding");

void doctor_run(struct finding findings[CHECK_COUNT], const struct place *place)
{
	struct subject subject = { .place = place };

	for (size_t i = 0; i < CHECK_COUNT; i++) {
		findings[i] = (struct finding){ .check = checks[i].name };
		checks[i].run(&findings[i], &subject);
	}
	config_free(&subject.config);
}
