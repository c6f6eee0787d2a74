/* What is in a base: triggers.json, the shipper's cursor and batch, and history's monitors. */
#include <xxhash.h>

#include "fleet/cursor.h"
#include "fuzz.h"
#include "settings/monitor_settings.h"
#include "trigger/firing.h"

static bool read_triggers(struct reader text)
{
	trigger_states states = { 0 };
	struct json json = { .stream = stdout };
	struct hc_error error;
	size_t firings = 0;

	fuzz_write(TRIGGER_STATE_FILE, text);
	trigger_states_load(&states, ".", &error);
	array_for_each(state, &states) {
		trigger_state_put(&json, state, ".");
		firings += state->firings.count;
	}
	json_finish(&json, &error);
	trigger_states_free(&states);
	return firings > 0;
}

static bool read_cursor(struct reader parts)
{
	AUTO_BUFFER struct buffer file = { 0 };
	AUTO_PACKED_BATCH struct packed_batch packed = { 0 };
	struct fleet_cursor cursor = { 0 };
	struct hc_error error;

	buffer_put_u64(&file, XXH3_64bits(parts.next, parts.left));
	buffer_put(&file, parts.next, parts.left);
	fuzz_write("session-" FLEET_SESSION "/cursor", reader_of(&file));
	fuzz_write("batch", reader_of(&file));
	if (packed_batch_load(AT_FDCWD, &packed, &error) < 0 ||
	    cursor_observe(".", FUZZ_NOW, &cursor, &error) < 0)
		return false;
	fuzz_touch(cursor.failure);
	return cursor.until != 0;
}

static bool read_monitors(struct reader words)
{
	monitor_rules rules = { 0 };

	fuzz_write("monitors", words);

	bool has_rules = monitor_settings_read(&rules, &(struct hc_error){ 0 }) == 0 && rules.count;

	array_free(&rules);
	return has_rules;
}

bool fuzz_one(struct reader input)
{
	static bool (*const readers[])(struct reader) = { read_triggers, read_cursor,
							  read_monitors };
	uint8_t choice = reader_u8(&input);

	return readers[choice % LENGTH(readers)](input);
}

static void seed_for_history(void)
{
	static const char monitors[] =
		"2name=pods\0cgroup=/a/*\0depth=1\0cache=0\0events=cs,faults";

	fuzz_seed(monitors, sizeof(monitors));
}

void fuzz_seeds(void)
{
	static const char *const triggers[] = {
		"0[{\"name\": \"stall\", \"when\": \"cpu > 9%\", \"cgroup\": \"/a\", \"problem\": "
		"\"\", "
		"\"cgroups_watched\": 1, \"firings\": [{\"time\": \"2026-12-25T03:12:07Z\", "
		"\"since\": \"@1\", \"until\": \"@2\", \"state\": \"saved\", \"held_back\": 2}]}]",
	};
	AUTO_BUFFER struct buffer parts = { 0 };

	seed_for_history();
	fuzz_seed_texts(triggers, LENGTH(triggers));
	buffer_put_varint(&parts, offsetof(struct fleet_cursor, failure));
	buffer_put(&parts, &(struct fleet_cursor){ .until = FUZZ_NOW - HOUR },
		   offsetof(struct fleet_cursor, failure));
	buffer_printf(&parts, "\4rows");
	fuzz_seed_with(1, &parts);
}
