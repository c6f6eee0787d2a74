/* Readers and writers for the values of config keys and of options. */
#pragma once

#include "base/buffer.h"
#include "config/ini.h"

/* Stores what `text` means in `field`. The message need not name the key or the option. */
typedef int value_reader(const char *text, void *field, struct hc_error *error);

/* Appends text that reads back as the same value. */
typedef void value_writer(const void *field, struct buffer *text);

/* These three copy into a char[INI_VALUE_SIZE]. */
value_reader value_text;
value_reader value_path;   /* an absolute one */
value_reader value_cgroup; /* a path or a glob */

value_reader value_switch;   /* bool, from "on", "No", "true" and the like */
value_reader value_size;     /* uint64_t, in bytes */
value_reader value_duration; /* int64_t, in nanoseconds */

value_writer value_write_text, value_write_switch, value_write_size, value_write_duration;
