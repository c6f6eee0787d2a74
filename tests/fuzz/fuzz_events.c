/* The syntax of -e, and then a PMU's description of a term, an event and its CPUs. */
#include "capture/syntax.h"
#include "fuzz.h"

bool fuzz_one(struct reader input)
{
	const char *text = fuzz_text(&input);
	struct hc_events *events = hc_events_new(NULL);
	struct hc_error error;

	fuzz_write("pmus/cpu/type", reader_make("8\n", 2));
	fuzz_write("pmus/cpu/format/event", fuzz_part(&input));
	fuzz_write("pmus/cpu/events/loads", fuzz_part(&input));
	fuzz_write("pmus/cpu/events/loads.scale", fuzz_part(&input));
	fuzz_write("pmus/cpu/events/loads.unit", fuzz_part(&input));
	fuzz_write("pmus/cpu/cpus", fuzz_part(&input));
	fuzz_write("pmus/other/type", reader_make("4\n", 2));
	fuzz_write("pmus/other/events/loads", reader_make("config=1\n", 9));

	bool parsed = events_parse(events, text, "pmus", &error) == 0;

	require(parsed == (hc_events_count(events) > 0));
	for (size_t i = 0; i < hc_events_count(events); i++)
		fuzz_touch(hc_event_name(hc_events_at(events, i)));
	hc_events_free(events);
	return parsed;
}

void fuzz_seeds(void)
{
	static const char *const seeds[] = {
		"cpu-clock,cycles:uP,L1-dcache-load-misses,r1a8:k",
		"{cycles,instructions:k}:S,sched:sched_w*",
		"page-faults/period=100,call-graph=dwarf,stack-size=512,name='a b',no-inherit/u",
		"mem:0x1000/8:rw,cs/freq=9,max-stack=4,overwrite/",
		"cpu/event=0x3c,config1=2,name=bus/k,cpu/loads/,loads" FUZZ_SEPARATOR
		"config:0-7,32-35\n" FUZZ_SEPARATOR "event=0xcd,config2=3\n" FUZZ_SEPARATOR
		"2.5e-8\n" FUZZ_SEPARATOR "MiB\n" FUZZ_SEPARATOR "0,2-3\n",
	};

	fuzz_seed_texts(seeds, LENGTH(seeds));
}
