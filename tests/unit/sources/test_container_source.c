#include "unit/scan/recording.h"

#include "analysis/profile/profile.h"
#include "sources/container_source.h"

static struct chunk_cgroup *add_second(struct recording *recording, int second, const char *id,
				       const char *name, const char *pod)
{
	struct chunk *chunk = add_chunk(recording, second, second + 1);

	add_sample(chunk, .time = second, .cgroup = "/box");

	struct chunk_cgroup *cgroup = &chunk->cgroups.items[1];

	cgroup->container_id = chunk_add_string(chunk, id);
	cgroup->container = chunk_add_string(chunk, name);
	cgroup->pod = chunk_add_string(chunk, pod);
	return cgroup;
}

static void early_samples_get_the_name_of_the_same_id(void **state UNUSED)
{
	RECORDING(recording);
	AUTO_PROFILE struct profile profile = { 0 };
	AUTO_SOURCE struct source *source = &recording.source;
	struct selection selection = { AT(0), AT(3), .containers = { { "api" }, 1 } };
	const struct chunk_cgroup *early = add_second(&recording, 0, "aaaa1111", "", "some-uid");

	add_second(&recording, 1, "bbbb2222", "", "");
	add_second(&recording, 2, "aaaa1111", "", "some-uid");
	add_second(&recording, 3, "aaaa1111", "api", "shop/api-0");
	assert_int_equal(container_source_wrap(&source, NULL), 0);
	assert_int_equal(keys_parse("container,pod", &profile.keys, NULL), 0);
	assert_int_equal(scan_alone(source, NULL, profile_scan, &profile, &selection), 0);

	const struct profile_row *row = profile.rows.items;

	assert_int_equal(profile.rows.count, 1);
	assert_int_equal(row->self.samples, 2);
	assert_string_equal(profile_text(&profile, profile_value(&profile, row, 0)), "api");
	assert_string_equal(profile_text(&profile, profile_value(&profile, row, 1)), "shop/api-0");
	assert_int_equal(early->container, 0); /* a borrowed chunk is left as it was */
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(early_samples_get_the_name_of_the_same_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
