#include "unit/unit.h"
#include "unwind/deep/deep_stacks.h"

static void the_kernels_that_can_hang_are_known_by_their_upstream_version(UNUSED void **state)
{
	static const struct {
		const char *release;
		const char *version;
		bool can_hang;
	} kernels[] = {
		{ "5.15.0-91-generic", "#101-Ubuntu SMP", false },
		{ "5.18.19", "#1 SMP", false },
		{ "5.19.0-46-generic", "#47-Ubuntu SMP", true },
		{ "6.0.12-300.fc37.x86_64", "#1 SMP", true },
		{ "6.1.9", "#1 SMP", true },
		{ "6.1.35+", "#1 SMP", true },
		{ "6.1.36", "#1 SMP", false },
		{ "6.1.112-124.190.amzn2023.x86_64", "#1 SMP", false },
		{ "6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", true },
		{ "6.1.0-18-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1 (2024-02-01)", false },
		{ "6.2.0-39-generic", "#40-Ubuntu SMP", true },
		{ "6.3.9-arch1-1", "#1 SMP", true },
		{ "6.3.10", "#1 SMP", false },
		{ "6.12.0", "#1 SMP", false },
		{ "7.0.0", "#1 SMP", false },
	};

	for (size_t i = 0; i < LENGTH(kernels); i++)
		if (deep_stacks_can_hang(kernels[i].release, kernels[i].version) !=
		    kernels[i].can_hang)
			fail_msg("%s is misjudged", kernels[i].release);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_kernels_that_can_hang_are_known_by_their_upstream_version),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
