#include "host/mountinfo.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "base/file.h"

enum {
	TABLE_LIMIT = 1 << 26
};

int mountinfo_read(const char *proc, struct buffer *text, struct hc_error *error)
{
	struct path_text path = path_format("%s/self/mountinfo", proc);

	return file_read(AT_FDCWD, path.text, TABLE_LIMIT, text, error);
}

/* Blanks and backslashes are written as three octal digits. "" if no field is left. */
static const char *take_field(char **line)
{
	char *field = strsep(line, " ");
	char *end = field;

	if (!field)
		return "";
	for (const char *text = field; *text;)
		if (text[0] == '\\' && strspn(text + 1, "01234567") >= 3) {
			*end++ = (char)((text[1] & 7) << 6 | (text[2] & 7) << 3 | (text[3] & 7));
			text += 4;
		} else {
			*end++ = *text++;
		}
	*end = '\0';
	return field;
}

bool mountinfo_next(char **rest, struct mount_entry *entry)
{
	for (char *line; (line = strsep(rest, "\n"));) {
		take_field(&line);
		take_field(&line);
		entry->device = device_number_parse(take_field(&line));
		entry->top = take_field(&line);
		entry->point = take_field(&line);
		if (!line || !(line = strstr(line, " - ")))
			continue;
		line += strlen(" - ");
		entry->type = take_field(&line);
		entry->source = take_field(&line);
		entry->options = take_field(&line);
		return true;
	}
	return false;
}

dev_t device_number_parse(const char *text)
{
	char *end;
	unsigned long major_number = strtoul(text, &end, 10);

	if (*end != ':')
		return 0;
	return makedev((unsigned)major_number, (unsigned)strtoul(end + 1, NULL, 10));
}
