/*
 * The linker puts stand-ins in place of the calls through which an input could reach the machine:
 * its files, its kernel, the network and other processes. meson.build lists them.
 */
#pragma once

#include "base/reader.h"

/* It is zeroed before each input. */
struct stand_ins {
	/* What ClickHouse replies, a part each time. */
	struct reader replies;

	/*
	 * What the sandbox gives back, a part each time, as one that has been taken over might.
	 * With none left, it gives back the file that it was given.
	 */
	struct reader outputs;

	/* The file that any path to a binary or a debug file leads to; or NULL. */
	const char *binary;
};

extern struct stand_ins stand_ins;
