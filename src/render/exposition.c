#include "render/exposition.h"

#include <string.h>

#include "base/text.h"

static void announce(struct family *family)
{
	const char *ending = strrchr(family->name, '_');

	buffer_printf(family->text, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
		      family->name, ending && strcmp(ending, "_total") == 0 ? "counter" : "gauge");
	family->is_announced = true;
}

static void put_label(struct buffer *text, const struct label *label)
{
	AUTO_BUFFER struct buffer visible = { 0 };

	text_put_visible(&visible, label->value);
	text->failed |= visible.failed;
	buffer_printf(text, "%s=\"", label->name);
	for (size_t i = 0; i < visible.size; i++) {
		if (visible.data[i] == '\\' || visible.data[i] == '"')
			buffer_put(text, "\\", 1);
		buffer_put(text, &visible.data[i], 1);
	}
	buffer_put(text, "\"", 1);
}

void family_put(struct family *family, const struct label *labels, double value)
{
	bool has_labels = false;

	if (!family->is_announced)
		announce(family);
	buffer_put(family->text, family->name, strlen(family->name));
	for (; labels && labels->name; labels++)
		if (labels->value && *labels->value) {
			buffer_put(family->text, has_labels ? "," : "{", 1);
			put_label(family->text, labels);
			has_labels = true;
		}
	buffer_printf(family->text, "%s %.15g\n", has_labels ? "}" : "", value);
}

void family_put_alone(struct buffer *text, const char *name, const char *help, double value)
{
	family_put(&(struct family){ name, help, .text = text }, NULL, value);
}
