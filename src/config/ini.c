#include "config/ini.h"

#include <ctype.h>

#define BYTE_ORDER_MARK "\ufeff"

static bool comes_next(const struct ini *ini, const char *bytes)
{
	return ini->text.left >= strlen(bytes) && memcmp(ini->text.next, bytes, strlen(bytes)) == 0;
}

/* The next character. Every kind of line ending reads as '\n', and so does the end of the text. */
static int peek(const struct ini *ini)
{
	return ini->text.left == 0 || *ini->text.next == '\r' ? '\n' : *ini->text.next;
}

static int take(struct ini *ini)
{
	int character = peek(ini);

	reader_bytes(&ini->text, comes_next(ini, "\r\n") ? 2 : 1);
	ini->lines_passed += character == '\n';
	return character;
}

static bool ends_line(int character)
{
	return character == '\n' || character == '#' || character == ';';
}

static void skip_blanks(struct ini *ini)
{
	while (peek(ini) != '\n' && isspace(peek(ini)))
		take(ini);
}

static void skip_line(struct ini *ini)
{
	while (take(ini) != '\n')
		;
}

/* What a web page or a word processor leaves in copied text. These look right, and are not. */
static const char *find_lookalike(const struct ini *ini, bool begins_word)
{
	static const struct {
		const char *bytes;
		bool only_first; /* inside a word it can be meant */
		const char *complaint;
	} lookalikes[] = {
		{ "\u00a0", false, "a no-break space; use a plain one" },
		{ "\u202f", false, "a no-break space; use a plain one" },
		{ "\u200b", false, "a zero-width space; remove it" },
		{ BYTE_ORDER_MARK, false, "a byte-order mark inside the file; remove it" },
		{ "\u2013", true, "a typographic dash; use - or --" },
		{ "\u2014", true, "a typographic dash; use - or --" },
		{ "\u2018", true, "a typographic quote; use a plain one" },
		{ "\u201c", true, "a typographic quote; use a plain one" },
	};

	for (size_t i = 0; peek(ini) > 127 && i < LENGTH(lookalikes); i++)
		if (comes_next(ini, lookalikes[i].bytes) &&
		    (begins_word || !lookalikes[i].only_first))
			return lookalikes[i].complaint;
	return NULL;
}

static int unexpected(const struct ini *ini, const char *wanted, struct hc_error *error)
{
	const char *lookalike = find_lookalike(ini, true);
	int found = peek(ini);

	if (found == '\n')
		return error_set(error, EINVAL, "expected %s before the end of the line", wanted);
	if (isprint(found))
		return error_set(error, EINVAL, "expected %s, found '%c'", wanted, found);
	if (lookalike)
		return error_set(error, EINVAL, "found %s", lookalike);
	if (found == '\0' || found >= 0xfe)
		return error_set(error, EINVAL,
				 "found the byte 0x%02x, as in UTF-16; save as UTF-8 text", found);
	return error_set(error, EINVAL, "expected %s, found the byte 0x%02x; save as UTF-8 text",
			 wanted, found);
}

static int read_name(struct ini *ini, char name[INI_NAME_SIZE], const char *marks,
		     struct hc_error *error)
{
	memset(name, 0, INI_NAME_SIZE);
	for (size_t length = 0; isalnum(peek(ini)) || (peek(ini) && strchr(marks, peek(ini)));) {
		if (length == INI_NAME_SIZE - 1)
			return error_set(error, EINVAL, "a name is longer than %zu bytes", length);
		name[length++] = (char)tolower(take(ini));
	}
	skip_blanks(ini);
	return 0;
}

/* [a "b"] is the section a.b. No section of ours has that form, so a long one may be cut short. */
static int read_subsection(struct ini *ini, struct hc_error *error)
{
	size_t length = strlen(ini->section);

	take(ini);
	for (int character = '.'; character != '"';) {
		if (character == '\\' && peek(ini) != '\n')
			character = take(ini);
		if (length < INI_NAME_SIZE - 1)
			ini->section[length++] = (char)character;
		if (peek(ini) == '\n')
			return unexpected(ini, "a closing quote", error);
		character = take(ini);
	}
	skip_blanks(ini);
	return 0;
}

static int read_header(struct ini *ini, struct hc_error *error)
{
	take(ini);
	skip_blanks(ini);
	if (read_name(ini, ini->section, "-_.", error) < 0)
		return -1;
	if (!ini->section[0])
		return unexpected(ini, "a section's name", error);
	if (peek(ini) == '"' && read_subsection(ini, error) < 0)
		return -1;
	if (peek(ini) != ']')
		return unexpected(ini, "']' after a name of letters, digits, - and _", error);
	take(ini);
	return 0;
}

/* What the character after a backslash stands for, or -1. */
static int read_escape(struct ini *ini, struct hc_error *error)
{
	static const char escapes[] = {
		['n'] = '\n', ['t'] = '\t', ['b'] = '\b', ['\\'] = '\\', ['"'] = '"'
	};
	size_t letter = (size_t)peek(ini);

	/* systemd puts \x2d into the names of cgroups, so that stays as it is written. */
	if (letter == 'x')
		return '\\';
	if (letter >= LENGTH(escapes) || !escapes[letter])
		return unexpected(ini, "one of n t b x \" \\ after a backslash", error);
	take(ini);
	return escapes[letter];
}

static int read_value(struct ini *ini, struct hc_error *error)
{
	size_t length = 0;
	bool quoted = false;
	bool spaced = false;

	while (quoted || !ends_line(peek(ini))) {
		if (peek(ini) == '\n')
			return unexpected(ini, "a closing quote", error);
		if (peek(ini) == '\0' || (!quoted && find_lookalike(ini, spaced || !length)))
			return unexpected(ini, "a value", error);

		int character = take(ini);

		if (!quoted && isspace(character)) {
			spaced = length > 0;
			continue;
		}
		if (character == '\\' && peek(ini) == '\n') {
			take(ini);
			continue;
		}
		if (length + spaced + (character != '"') >= INI_VALUE_SIZE)
			return error_set(error, EINVAL, "a value is longer than %d bytes",
					 INI_VALUE_SIZE - 1);
		if (spaced)
			ini->value[length++] = ' ';
		spaced = false;
		if (character == '"')
			quoted = !quoted;
		else if (character == '\\' && (character = read_escape(ini, error)) < 0)
			return -1;
		else
			ini->value[length++] = (char)character;
	}
	return 0;
}

static int read_setting(struct ini *ini, struct hc_error *error)
{
	if (!isalpha(peek(ini)))
		return unexpected(ini, "[section] or key = value", error);
	if (read_name(ini, ini->key, "-_", error) < 0)
		return -1;
	if (peek(ini) != '=') {
		unexpected(ini, "'='", error);
		return error_prefix(error, "%s", ini->key);
	}
	take(ini);
	return read_value(ini, error) < 0 ? error_prefix(error, "%s", ini->key) : 0;
}

struct ini ini_make(const char *text, size_t size)
{
	struct ini ini = { .text = reader_make(text, size) };

	if (comes_next(&ini, BYTE_ORDER_MARK))
		reader_bytes(&ini.text, strlen(BYTE_ORDER_MARK));
	return ini;
}

int ini_next(struct ini *ini, struct hc_error *error)
{
	for (skip_blanks(ini); ends_line(peek(ini)); skip_blanks(ini)) {
		if (ini->text.left == 0)
			return 0;
		skip_line(ini);
	}
	ini->line = ini->lines_passed + 1;
	ini->key[0] = '\0';
	memset(ini->value, 0, sizeof(ini->value));
	if ((peek(ini) == '[' ? read_header(ini, error) : read_setting(ini, error)) < 0) {
		skip_line(ini);
		return -1;
	}
	return 1;
}
