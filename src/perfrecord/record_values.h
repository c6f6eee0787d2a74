/* The readers of the options' values, for the table. */
#pragma once

#include "perfrecord/record_table.h"

/* These fill in the field at the row's `detail`. */
record_option_setter set_flag, set_text, set_count, set_size, set_id_list;

/* This adds the row's `detail` to the fields of a sample. */
record_option_setter set_sample_field;

record_option_setter set_events, set_trigger, set_filter, set_exclude_self, set_cgroups, set_cpus,
	set_frequency, set_call_graph, set_pages, set_clock, set_compression, set_delay,
	set_rotation, set_threads, set_control;

/* For an option that turns off what we never do. */
record_option_setter set_nothing;
