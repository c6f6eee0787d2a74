#include "cli/place.h"

#include "daemon/base.h"

#define FIELD(name) offsetof(struct place, name)

const struct option_spec place_options[] = {
	{ "config", 0, "FILE", option_text, FIELD(config), "instead of " DEFAULT_CONFIG },
	{ "base", 0, "DIR", option_text, FIELD(base), "instead of the config's base" },
	{ 0 },
};
