#include "base/text.h"

#include <string.h>
#include <unictype.h>
#include <unistr.h>
#include <uniwidth.h>

#define ELLIPSIS "…"

struct characters {
	const uint8_t *next;
	const uint8_t *end;
	ucs4_t current;
};

static struct characters characters_of(const char *text)
{
	return (struct characters){ (const uint8_t *)text, (const uint8_t *)text + strlen(text),
				    0 };
}

static bool advance(struct characters *text)
{
	if (text->next == text->end)
		return false;
	text->next += u8_mbtouc(&text->current, text->next, (size_t)(text->end - text->next));
	return true;
}

static void put_character(struct buffer *buffer, ucs4_t character)
{
	uint8_t *room = buffer_reserve(buffer, 4);

	if (room)
		buffer->size += (size_t)u8_uctomb(room, character, 4);
}

static void put_visible(struct buffer *buffer, ucs4_t character)
{
	const uint32_t unseen = UC_CATEGORY_MASK_Cf | UC_CATEGORY_MASK_Zl | UC_CATEGORY_MASK_Zp;

	if (character == '\n' || character == '\t')
		buffer_put(buffer, character == '\n' ? "\\n" : "\\t", 2);
	else if (character < ' ' || (character >= 0x7f && character < 0xa0))
		buffer_printf(buffer, "\\x%02x", character);
	else if (character >= 0xa0 && uc_is_general_category_withtable(character, unseen))
		buffer_printf(buffer, "\\u%04x", character);
	else
		put_character(buffer, character);
}

void text_put_valid(struct buffer *buffer, const char *text)
{
	for (struct characters each = characters_of(text); advance(&each);)
		put_character(buffer, each.current);
}

void text_put_visible(struct buffer *buffer, const char *text)
{
	for (struct characters each = characters_of(text); advance(&each);)
		put_visible(buffer, each.current);
}

void text_put_frame(struct buffer *buffer, const char *text)
{
	for (struct characters each = characters_of(text); advance(&each);)
		put_visible(buffer, each.current == ';' ? ':' : each.current);
}

void text_put_xml(struct buffer *buffer, const char *visible)
{
	for (struct characters each = characters_of(visible); advance(&each);) {
		if (each.current < 0x80 && strchr("<>&\"'", (int)each.current))
			buffer_printf(buffer, "&#%u;", each.current);
		else if (each.current == 0xfffe || each.current == 0xffff) /* which XML forbids */
			put_character(buffer, 0xfffd);
		else
			put_character(buffer, each.current);
	}
}

static size_t width_of(ucs4_t character)
{
	int width = uc_width(character, "UTF-8");

	return (size_t)MAX(width, 0);
}

size_t text_width(const char *visible)
{
	size_t width = 0;

	for (struct characters each = characters_of(visible); advance(&each);)
		width += width_of(each.current);
	return width;
}

/* Keeps at most `head` columns of the start, and as much of the end as then fits in `width`. */
static void put_cut(struct buffer *buffer, const char *visible, size_t width, size_t head)
{
	size_t total = text_width(visible);
	size_t column = 0;
	bool cutting = false;

	if (total <= width) {
		buffer_put(buffer, visible, strlen(visible));
		return;
	}
	for (struct characters each = characters_of(visible); width && advance(&each);) {
		size_t own = width_of(each.current);

		/* A combining mark goes where the character before it went. */
		if (own) {
			bool kept = column + own <= head || total - column < width - head;

			if (!kept && !cutting)
				buffer_put(buffer, ELLIPSIS, strlen(ELLIPSIS));
			cutting = !kept;
		}
		if (!cutting)
			put_character(buffer, each.current);
		column += own;
	}
}

void text_put_cut_end(struct buffer *buffer, const char *visible, size_t width)
{
	put_cut(buffer, visible, width, width - 1);
}

void text_put_cut_middle(struct buffer *buffer, const char *visible, size_t width)
{
	put_cut(buffer, visible, width, width / 3);
}
