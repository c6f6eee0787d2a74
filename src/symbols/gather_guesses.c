#include "symbols/arch.h"
#include "symbols/gather.h"

/* Enough for the dynamic linker's first instructions, which have no rules. */
#define ENTRY_SIZE 80

/*
 * A shorter stretch without rules is a scrap of assembly or of start-up code among functions that
 * need no frame pointer. A longer one was built without rules, and may keep it; if it does not,
 * the register is still some caller's, and following it would skip that caller.
 */
#define MIN_FOREIGN_CODE 256

static void guess_from_prologues(const struct elf_file *file, struct table_builder *builder)
{
	array_for_each(symbol, &builder->symbols)
		if (!symbol->open_ended && !rule_map_covers(&builder->rules, symbol->start))
			arch_infer_function(reader_make(file->bytes.next + symbol->start,
							symbol->end - symbol->start),
					    symbol->start, &builder->rules);
	rule_map_finish_layer(&builder->rules);
}

static void guess_at_entry(const struct elf_file *file, struct rule_map *rules)
{
	uint64_t offset;

	if (!file->header.e_entry || !elf_file_offset(file, file->header.e_entry, 1, &offset))
		return;

	uint64_t end = offset;

	while (end < offset + ENTRY_SIZE && !rule_map_covers(rules, end))
		end++;
	rule_map_add(rules, offset, end, &(struct rule){ .flags = RULE_OUTERMOST });
	rule_map_finish_layer(rules);
}

static void guess_in_gap(struct reader file, uint64_t start, uint64_t end, struct rule_map *rules)
{
	if (start + MIN_FOREIGN_CODE <= end && reader_bytes(&file, start) &&
	    arch_keeps_frame_pointers(reader_part(&file, end - start)))
		rule_map_add(rules, start, end, &arch.framed);
}

static void guess_in_gaps(struct reader file, const GElf_Phdr *segment, struct rule_map *rules)
{
	uint64_t start = segment->p_offset;
	uint64_t end = start + segment->p_filesz;

	array_for_each(span, &rules->spans) {
		guess_in_gap(file, start, MIN(span->start, end), rules);
		start = MAX(start, span->end);
	}
	guess_in_gap(file, start, end, rules);
	rule_map_finish_layer(rules);
}

void gather_guesses(const struct elf_file *file, struct table_builder *builder)
{
	if (!elf_file_is_native(file))
		return;
	guess_from_prologues(file, builder);
	guess_at_entry(file, &builder->rules);
	array_for_each(segment, &file->code)
		guess_in_gaps(file->bytes, segment, &builder->rules);
}
