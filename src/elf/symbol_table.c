#include "elf/symbol_table.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/reader.h"

/* A table remembers more answers the larger it is, in up to an eighth of its own size. */
static unsigned recent_bits_for(size_t size)
{
	unsigned bits = 6;

	while (bits < 12 && sizeof(struct table_answer) << bits < size / 16)
		bits++;
	return bits;
}

static bool find_parts(struct symbol_table *table, struct reader *reader, bool has_names)
{
	const struct table_header *header = reader_bytes(reader, sizeof(*header));

	if (!header || header->build_id[BUILD_ID_TEXT_SIZE - 1] || !header->names_size)
		return false;
	table->header = header;
	table->symbols = reader_items(reader, header->symbol_count, sizeof(*table->symbols));
	table->page_ends = reader_items(reader, header->page_count, sizeof(*table->page_ends));
	table->steps = reader_items(reader, header->step_count, sizeof(*table->steps));
	table->rules = reader_items(reader, header->rule_count, sizeof(*table->rules));
	if (!has_names)
		return !reader->failed;
	table->names = reader_bytes(reader, header->names_size);
	return !reader->failed && !table->names[header->names_size - 1];
}

static struct symbol_table *adopt(void *bytes, size_t size, bool has_names)
{
	unsigned bits = recent_bits_for(size);
	struct reader reader = reader_make(bytes, size);
	AUTO_FREE struct symbol_table *table =
		calloc(1, sizeof(*table) + (sizeof(*table->recent) << bits));

	if (!table || !find_parts(table, &reader, has_names)) {
		munmap(bytes, size);
		return NULL;
	}
	table->recent_bits = bits;
	table->recent = (struct table_answer *)(table + 1);
	table->size = size;
	return TAKE(table);
}

struct symbol_table *symbol_table_map(int descriptor)
{
	struct stat status;

	if (fstat(descriptor, &status) < 0)
		return NULL;

	void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);

	return bytes == MAP_FAILED ? NULL : adopt(bytes, (size_t)status.st_size, true);
}

struct symbol_table *symbol_table_adopt_index(void *bytes, size_t size)
{
	return adopt(bytes, size, false);
}

struct symbol_table *symbol_table_copy(const void *bytes, size_t size)
{
	AUTO_CLOSE int file = memfd_create("hindcast-symbols", MFD_CLOEXEC);

	return file < 0 || file_write(file, bytes, size) < 0 ? NULL : symbol_table_map(file);
}

void symbol_table_free(struct symbol_table *table)
{
	if (!table)
		return;
	munmap((void *)table->header, table->size);
	free(table);
}

/* The last of `count` items whose `start` is at most `key`, or NULL. */
#define LAST_AT_OR_BEFORE(items, count, key)                                        \
	({                                                                          \
		__typeof__(&*(items)) first_ = (items);                             \
		for (uint32_t left_ = (count); left_ > 1; left_ -= left_ / 2)       \
			first_ += first_[left_ / 2].start <= (key) ? left_ / 2 : 0; \
		(count) && first_->start <= (key) ? first_ : NULL;                  \
	})

static uint32_t find_name(const struct symbol_table *table, uint64_t offset)
{
	const struct table_symbol *symbol =
		LAST_AT_OR_BEFORE(table->symbols, table->header->symbol_count, offset);

	return symbol && symbol->name < table->header->names_size ? symbol->name : 0;
}

const char *symbol_table_checked_name(const char *text)
{
	return strnlen(text, TABLE_NAME_ROOM) < TABLE_NAME_ROOM ? text : "";
}

static const char *name_text(const struct symbol_table *table, uint32_t name)
{
	return name && table->names ? symbol_table_checked_name(table->names + name) : "";
}

const char *table_symbol(const struct symbol_table *table, uint64_t offset)
{
	return name_text(table, find_name(table, offset));
}

const struct table_segment *table_segment(const struct symbol_table *table, uint64_t offset)
{
	const struct table_segment *segments = table->header->segments;

	for (size_t i = 0; i < TABLE_SEGMENTS; i++)
		if (offset - segments[i].start < segments[i].size)
			return &segments[i];
	return NULL;
}

const struct rule *table_rule(const struct symbol_table *table, uint64_t offset)
{
	uint64_t page = offset >> TABLE_PAGE_BITS;

	if (page >= table->header->page_count)
		return NULL;

	uint32_t end = MIN(table->page_ends[page], table->header->step_count);
	uint32_t first = page ? MIN(table->page_ends[page - 1], end) : 0;
	const struct table_step *step =
		LAST_AT_OR_BEFORE(table->steps + first, end - first, (uint16_t)offset);

	return step && step->rule && step->rule <= table->header->rule_count
		       ? &table->rules[step->rule - 1]
		       : NULL;
}

const struct table_answer *symbol_table_look_up(const struct symbol_table *table, uint64_t offset)
{
	struct table_answer *answer = &table->recent[hash_bits(offset, table->recent_bits)];

	if (answer->symbol && answer->offset == offset)
		return answer;

	const struct rule *rule = table_rule(table, offset);
	/* A handler returns to its trampoline's first byte, so the "call" lies before the name. */
	bool is_trampoline = rule && (rule->flags & RULE_SIGNAL);
	uint32_t name = find_name(table, offset + is_trampoline);

	*answer = (struct table_answer){ offset, name_text(table, name), rule, name };
	return answer;
}
