#include "symbols/table_builder.h"

#include <libiberty/demangle.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
	MAX_NAME_LENGTH = 1024
};

/* The symbols of a table, being laid end to end. */
struct layout {
	struct buffer ranges;
	struct buffer names;
	uint64_t covered;          /* where the last range ends */
	struct table_range resume; /* the end and the name of a symbol that others lie within */
};

void build_id_format(char text[BUILD_ID_TEXT_SIZE], const uint8_t *bytes, size_t size)
{
	memset(text, 0, BUILD_ID_TEXT_SIZE);
	for (size_t i = 0; i < size && size < BUILD_ID_TEXT_SIZE / 2; i++)
		snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

void table_builder_add_symbol(struct table_builder *builder, const struct symbol *symbol)
{
	if (*symbol->name && symbol->start < symbol->end && symbol->end <= UINT32_MAX)
		builder->failed |= !array_append(&builder->symbols, *symbol);
}

const char *table_builder_printf(struct table_builder *builder, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	if (text && array_append(&builder->owned, text))
		return text;
	free(text);
	builder->failed = true;
	return "";
}

/* By address, and then the name that a programmer would know first: `read` before `__read`. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left;
	const struct symbol *b = right;

	return COMPARE(a->start, b->start)
		?: COMPARE(a->rank == SYMBOL_PLACEHOLDER, b->rank == SYMBOL_PLACEHOLDER)
		?: COMPARE(a->open_ended, b->open_ended)
		?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"))
		?: COMPARE(a->rank, b->rank)
		?: COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"))
		?: strcmp(a->name, b->name);
}

/* Keeps the best of each address, and drops the labels and placeholders inside functions. */
static void choose_symbols(struct table_builder *builder)
{
	struct symbol *kept = NULL;
	uint64_t covered = 0;

	array_sort(&builder->symbols, compare_symbols);
	array_for_each(symbol, &builder->symbols) {
		bool minor = symbol->open_ended || symbol->rank == SYMBOL_PLACEHOLDER;

		if (kept && kept->start == symbol->start) {
			if (kept->open_ended && !symbol->open_ended)
				kept->end = symbol->end;
			kept->open_ended &= symbol->open_ended;
		} else if (!minor || symbol->start >= covered) {
			if (kept && kept->open_ended)
				kept->end = MIN(kept->end, symbol->start);
			kept = kept ? kept + 1 : builder->symbols.items;
			*kept = *symbol;
		}
		if (kept && !kept->open_ended && kept->rank != SYMBOL_PLACEHOLDER)
			covered = MAX(covered, kept->end);
	}
	builder->symbols.count = kept ? (size_t)(kept - builder->symbols.items) + 1 : 0;
}

/* Where "@VERSION" or "@plt" begins. A Go package's path may have an @ of its own. */
static const char *find_suffix(const char *name)
{
	return memchr(name, '/', strcspn(name, "@")) ? strchr(name, '\0') : strchrnul(name, '@');
}

/* Parameters and symbol versions are left out. */
static uint32_t put_name(struct buffer *names, const char *name)
{
	const char *suffix = find_suffix(name);
	AUTO_FREE char *bare = strndup(name, (size_t)(suffix - name));
	AUTO_FREE char *plain = bare && *bare == '_' ? cplus_demangle(bare, DMGL_AUTO) : NULL;
	const char *text = plain ?: bare ?: name;
	size_t offset = names->size;

	buffer_put(names, text, strnlen(text, MAX_NAME_LENGTH));
	if (strcmp(suffix, "@plt") == 0)
		buffer_put(names, suffix, strlen(suffix));
	buffer_put_zeros(names, 1);
	return (uint32_t)offset;
}

static void put_range(struct buffer *ranges, uint64_t start, uint32_t value)
{
	buffer_put(ranges, &(struct table_range){ (uint32_t)start, value },
		   sizeof(struct table_range));
}

/* Says what lies between the last symbol and `next`. */
static void fill_gap(struct layout *layout, uint64_t next)
{
	if (layout->covered < MIN(next, layout->resume.start)) {
		put_range(&layout->ranges, layout->covered, layout->resume.value);
		layout->covered = layout->resume.start;
	}
	if (layout->covered < next)
		put_range(&layout->ranges, layout->covered, 0);
}

static void lay_out_symbols(struct table_builder *builder, struct layout *layout)
{
	choose_symbols(builder);
	buffer_put_zeros(&layout->names, 1);
	array_for_each(symbol, &builder->symbols) {
		uint32_t name = put_name(&layout->names, symbol->name);

		fill_gap(layout, symbol->start);
		put_range(&layout->ranges, symbol->start, name);
		layout->covered = symbol->end;
		if (symbol->end > layout->resume.start)
			layout->resume = (struct table_range){ (uint32_t)symbol->end, name };
	}
	fill_gap(layout, UINT64_MAX);
}

static void lay_out_code(const struct rule_map *rules, struct buffer *ranges)
{
	struct rule_span last = { 0 };

	array_for_each(span, &rules->spans) {
		if (span->start > last.end && last.rule) {
			put_range(ranges, last.end, 0);
			last.rule = 0;
		}
		if (span->rule != last.rule)
			put_range(ranges, span->start, span->rule);
		last = *span;
	}
	put_range(ranges, last.end, 0);
}

static void put_part(struct buffer *output, struct buffer *part)
{
	buffer_put(output, part->data, part->size);
	output->failed |= part->failed;
	buffer_free(part);
}

void table_builder_finish(struct table_builder *builder, struct buffer *output)
{
	struct layout layout = { 0 };
	struct buffer code = { 0 };

	lay_out_symbols(builder, &layout);
	lay_out_code(&builder->rules, &code);

	struct table_header header = {
		.symbol_count = (uint32_t)(layout.ranges.size / sizeof(struct table_range)),
		.code_count = (uint32_t)(code.size / sizeof(struct table_range)),
		.rule_count = builder->rules.rules.count,
		.names_size = (uint32_t)layout.names.size,
	};

	memcpy(header.build_id, builder->build_id, sizeof(header.build_id));
	buffer_put(output, &header, sizeof(header));
	put_part(output, &layout.ranges);
	put_part(output, &code);
	buffer_put(output, builder->rules.rules.items, header.rule_count * sizeof(struct rule));
	put_part(output, &layout.names);
	output->failed |= builder->failed || builder->rules.failed;
}

void table_builder_free(struct table_builder *builder)
{
	array_for_each(text, &builder->owned)
		free(*text);
	array_free(&builder->owned);
	array_free(&builder->symbols);
	rule_map_free(&builder->rules);
}
