/*
 * Makes a table from symbols that come in any order, overlap and alias each other. A zeroed builder
 * is empty. When memory runs out, it is the output of table_builder_finish() that fails.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "elf/symbol_table.h"
#include "unwind/rule_map.h"

/* Of the names for one address, one of the earliest rank is kept. */
enum symbol_rank {
	SYMBOL_GLOBAL,
	SYMBOL_WEAK,
	SYMBOL_LOCAL,
	SYMBOL_PLACEHOLDER, /* made up, and used only where no real symbol reaches */
};

struct symbol {
	const char *name; /* borrowed until the builder is finished */
	uint64_t start;
	uint64_t end;
	bool open_ended; /* its size is unknown: it ends at the next symbol, if not at `end` */
	enum symbol_rank rank;
};

struct table_builder {
	char build_id[BUILD_ID_TEXT_SIZE];
	struct table_segment segments[TABLE_SEGMENTS];
	ARRAY(struct symbol) symbols;
	struct rule_map rules;
	ARRAY(void *) owned;
	bool failed;
};

#define AUTO_TABLE_BUILDER CLEANUP(table_builder_free)

/* An id of absurd length is left out. */
void build_id_format(char text[BUILD_ID_TEXT_SIZE], const uint8_t *bytes, size_t size);

void table_builder_add_symbol(struct table_builder *builder, const struct symbol *symbol);

/* Text that lives as long as the builder. */
const char *table_builder_printf(struct table_builder *builder, const char *format, ...) PRINTF(2);

/* Appends the table to `output`, with its names demangled. */
void table_builder_finish(struct table_builder *builder, struct buffer *output);
void table_builder_free(struct table_builder *builder);
