#include "elf/symbol_name.h"

#include <inttypes.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/units.h"

/* The end is where a method's own name is, after its class's template arguments. */
#define KEPT_AT_START 640
#define KEPT_AT_END 320

/* The C++ demangler takes up to 200 bytes of stack for each byte of a symbol. */
#define LONGEST_SYMBOL (16 * KIB)

/* A symbol may refer back to its own parts, and so double its text with every few bytes. */
#define LONGEST_DEMANGLED (256 * KIB)

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

const char *symbol_name_shorten(const char *name, struct shortened_name *room)
{
	size_t length = strlen(name);

	if (length <= SYMBOL_NAME_LIMIT)
		return name;

	int start_length = KEPT_AT_START;
	const char *end = name + length - KEPT_AT_END;

	while (start_length && continues_character(name[start_length]))
		start_length--;
	while (continues_character(*end))
		end++;
	snprintf(room->text, sizeof(room->text), "%.*s…%016" PRIx64 "…%s", start_length, name,
		 XXH3_64bits(name, length), end);
	return room->text;
}

struct demangling {
	struct buffer *text;
	jmp_buf too_long;
};

/* These forms of the demanglers keep their state on the stack, so they may be left by a jump. */
static void take_piece(const char *piece, size_t size, void *context)
{
	struct demangling *demangling = context;

	if (demangling->text->size + size > LONGEST_DEMANGLED)
		longjmp(demangling->too_long, 1);
	buffer_put(demangling->text, piece, size);
}

const char *symbol_name_demangle(const char *symbol, struct buffer *room)
{
	struct demangling demangling = { .text = room };

	if (*symbol != '_')
		return NULL;
	if (setjmp(demangling.too_long))
		return NULL;
	/* Rust's older symbols are valid C++ ones too, so it goes first. */
	buffer_clear(room);
	if (!rust_demangle_callback(symbol, 0, take_piece, &demangling)) {
		buffer_clear(room);
		/* Its own guard against deep recursion is to refuse all past 1,024 bytes. */
		if (strlen(symbol) > LONGEST_SYMBOL ||
		    !cplus_demangle_v3_callback(symbol, DMGL_NO_RECURSE_LIMIT, take_piece,
						&demangling))
			return NULL;
	}
	return *buffer_text(room) ? room->data : NULL;
}
