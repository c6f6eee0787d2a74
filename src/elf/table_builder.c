#include "elf/table_builder.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "elf/symbol_name.h"

/* The parts of a table, while they are laid out. */
struct layout {
	struct buffer symbols;
	struct buffer page_ends;
	struct buffer steps;
	struct buffer names;
	uint64_t covered;           /* where the last symbol ends */
	struct table_symbol resume; /* the end and the name of a symbol that others lie within */
	uint16_t rule;              /* of the last step */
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
	AUTO_BUFFER struct buffer demangled = { 0 };
	struct shortened_name room;
	const char *text = bare ? symbol_name_demangle(bare, &demangled) ?: bare : name;
	size_t offset = names->size;

	text = symbol_name_shorten(text, &room);
	buffer_put(names, text, strlen(text));
	if (strcmp(suffix, "@plt") == 0)
		buffer_put(names, suffix, strlen(suffix));
	buffer_put_zeros(names, 1);
	return (uint32_t)offset;
}

static void put_symbol(struct layout *layout, uint64_t start, uint32_t name)
{
	buffer_put(&layout->symbols, &(struct table_symbol){ (uint32_t)start, name },
		   sizeof(struct table_symbol));
}

/* Says what lies between the last symbol and `next`. */
static void fill_gap(struct layout *layout, uint64_t next)
{
	if (layout->covered < MIN(next, layout->resume.start)) {
		put_symbol(layout, layout->covered, layout->resume.name);
		layout->covered = layout->resume.start;
	}
	if (layout->covered < next)
		put_symbol(layout, layout->covered, 0);
}

static void lay_out_symbols(struct table_builder *builder, struct layout *layout)
{
	choose_symbols(builder);
	buffer_put_zeros(&layout->names, 1);
	array_for_each(symbol, &builder->symbols) {
		uint32_t name = put_name(&layout->names, symbol->name);

		fill_gap(layout, symbol->start);
		put_symbol(layout, symbol->start, name);
		layout->covered = symbol->end;
		if (symbol->end > layout->resume.start)
			layout->resume = (struct table_symbol){ (uint32_t)symbol->end, name };
	}
	fill_gap(layout, UINT64_MAX);
}

static void end_page(struct layout *layout)
{
	buffer_put_u32(&layout->page_ends,
		       (uint32_t)(layout->steps.size / sizeof(struct table_step)));
}

/* Each page begins with the rule that the last one ended with, so a search never leaves it. */
static void put_step(struct layout *layout, uint32_t start, uint32_t rule)
{
	struct table_step step = { (uint16_t)start, rule <= UINT16_MAX ? (uint16_t)rule : 0 };

	if (step.rule == layout->rule)
		return;
	while (layout->page_ends.size / sizeof(uint32_t) < start >> TABLE_PAGE_BITS &&
	       !layout->page_ends.failed) {
		end_page(layout);
		buffer_put(&layout->steps, &(struct table_step){ 0, layout->rule }, sizeof(step));
	}
	buffer_put(&layout->steps, &step, sizeof(step));
	layout->rule = step.rule;
}

static void lay_out_steps(const struct rule_map *rules, struct layout *layout)
{
	uint32_t end = 0;

	array_for_each(span, &rules->spans) {
		if (span->start > end)
			put_step(layout, end, 0);
		put_step(layout, span->start, span->rule);
		end = span->end;
	}
	put_step(layout, end, 0);
	end_page(layout);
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

	lay_out_symbols(builder, &layout);
	lay_out_steps(&builder->rules, &layout);

	struct table_header header = {
		.symbol_count = (uint32_t)(layout.symbols.size / sizeof(struct table_symbol)),
		.page_count = (uint32_t)(layout.page_ends.size / sizeof(uint32_t)),
		.step_count = (uint32_t)(layout.steps.size / sizeof(struct table_step)),
		.rule_count = builder->rules.rules.count,
		.names_size = (uint32_t)layout.names.size,
	};

	memcpy(header.build_id, builder->build_id, sizeof(header.build_id));
	memcpy(header.segments, builder->segments, sizeof(header.segments));
	buffer_put(output, &header, sizeof(header));
	put_part(output, &layout.symbols);
	put_part(output, &layout.page_ends);
	put_part(output, &layout.steps);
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
