/* The readers of the values of `perf record`'s options. */
#pragma once

#include "config/options.h"

/* These fill in a field. */
option_setter set_text, set_count, set_size, set_id_list, set_cpus, set_frequency, set_threads,
	set_trigger, set_call_graph, set_pages, set_clock, set_compression, set_delay, set_rotation,
	set_control;

/* These take all of a struct record_options, so their offset is 0. */
option_setter set_events, set_filter, set_exclude_self, set_cgroups;

/* For an option that turns off what we never do. */
option_setter set_nothing;
