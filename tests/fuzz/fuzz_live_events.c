/* What a live question adds to the syntax of -e: probes; and then --call-graph, and --key. */
#include "analysis/latency/pairing.h"
#include "fuzz.h"
#include "live/live_events.h"

bool fuzz_one(struct reader input)
{
	const char *text = fuzz_text(&input);
	const char *call_graph = fuzz_text(&input);
	struct live_options options = { .call_graph = *call_graph ? call_graph : NULL,
					.fields.all = true };
	struct pairing pairing;
	struct hc_error error;

	if (pairing_make(&pairing, text, text, fuzz_text(&input), &error) < 0)
		return false;
	pairing_is_within_thread(&pairing);
	live_events_add(&options.events, text, false);

	struct hc_events *events = live_events_make(&options, &error);

	/* The kernel may have no probes. */
	if (!events)
		return error.code == ENOTSUP;
	for (size_t i = 0; i < hc_events_count(events); i++)
		pair_rule_has_event(pairing.rules, hc_event_name(hc_events_at(events, i)));
	hc_events_free(events);
	return true;
}

void fuzz_seeds(void)
{
	static const char *const seeds[] = {
		"uprobe:/bin/app:work,cs/name=a/,uretprobe:/bin/"
		"app:0x40,kprobe:vfs_read" FUZZ_SEPARATOR FUZZ_SEPARATOR "tid",
		"{cycles,sched:sched_w*},cs,cs" FUZZ_SEPARATOR "dwarf,512" FUZZ_SEPARATOR
		"cpu,pid=field:next_pid",
	};

	fuzz_seed_texts(seeds, LENGTH(seeds));
}
