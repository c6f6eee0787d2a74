#include "cli/base_options.h"

#include <string.h>

#include "base/macros.h"

#define FIELD(name) offsetof(struct place, name)

const struct option_spec place_options[] = {
	{ "config", 0, "FILE", option_text, FIELD(config), "instead of " DEFAULT_CONFIG },
	{ "base", 0, "DIR", option_text, FIELD(base), "instead of the config's base" },
	{ 0 },
};

/* As a shell would take it. */
static void put_option(struct buffer *text, const char *option, const char *path)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+";

	if (!path)
		return;
	if (!path[strspn(path, plain)]) {
		buffer_printf(text, " %s %s", option, path);
		return;
	}
	buffer_printf(text, " %s '", option);
	for (; *path; path++)
		buffer_printf(text, "%c%s", *path, *path == '\'' ? "\\''" : "");
	buffer_printf(text, "'");
}

static bool begins_command_with_place(const char *text)
{
	static const char *const commands[] = { "`hindcast daemon", "`sudo hindcast daemon",
						"`hindcast status", "`hindcast report",
						"`hindcast doctor" };

	for (size_t i = 0; i < LENGTH(commands); i++)
		if (has_prefix(text, commands[i]))
			return true;
	return false;
}

const struct hc_error *base_options_complete_advice(const struct place *place,
						    struct hc_error *advice)
{
	AUTO_BUFFER struct buffer text = { 0 };
	bool in_command = false;

	for (const char *next = advice->message; *next; next++) {
		if (*next == '`' && in_command) {
			put_option(&text, "--config", place->config);
			put_option(&text, "--base", place->base);
		}
		if (*next == '`')
			in_command = !in_command && begins_command_with_place(next);
		buffer_put(&text, next, 1);
	}
	/* A command that is cut short would be worse than one without its options. */
	if (!text.failed && text.size < sizeof(advice->message))
		error_set(advice, advice->code, "%s", buffer_text(&text));
	return advice;
}
