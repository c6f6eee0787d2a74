#include "debuginfo/debug_split.h"

#include <dwarf.h>

#define RANGE_LISTS_HEADER_SIZE 12

enum {
	PART_INFO,
	PART_ABBREVIATIONS,
	PART_STRING_OFFSETS,
	PART_RANGE_LISTS,
};

/* With the number of each one's column in a package. Before DWARF 5, number 8 was of macros. */
static const struct {
	const char *name;
	uint32_t column;
} parts[] = {
	[PART_INFO] = { ".debug_info.dwo", 1 },
	[PART_ABBREVIATIONS] = { ".debug_abbrev.dwo", 3 },
	[PART_STRING_OFFSETS] = { ".debug_str_offsets.dwo", 6 },
	[PART_RANGE_LISTS] = { ".debug_rnglists.dwo", 8 },
};

static uint64_t number_of(Dwarf_Die *die, unsigned name, unsigned gnu_name)
{
	Dwarf_Attribute attribute;

	if (!dwarf_attr(die, name, &attribute) && !dwarf_attr(die, gnu_name, &attribute))
		return 0;

	Dwarf_Word number = 0;

	dwarf_formudata(&attribute, &number);
	return number;
}

/* In DWARF 5 it is in the unit's header, where libdw finds it; before, in an attribute. */
static uint64_t id_of(Dwarf_Die *unit)
{
	uint64_t id = 0;

	dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return number_of(unit, DW_AT_GNU_dwo_id, DW_AT_GNU_dwo_id) ?: id;
}

/* Opens the first unit of code in `pieces`. */
static bool open_pieces(struct split_unit *unit, const struct split_file *file,
			const struct reader *pieces)
{
	Dwarf_CU *at = NULL;
	uint8_t type;

	for (size_t i = 0; i < PART_RANGE_LISTS; i++)
		dwarf_view_add(&unit->view, parts[i].name, pieces[i]);
	dwarf_view_add(&unit->view, ".debug_str.dwo", file->strings);

	Dwarf *dwarf = dwarf_view_open(&unit->view, &file->elf);

	while (dwarf_get_units(dwarf, at, &at, NULL, &type, &unit->die, NULL) == 0)
		if (type == DW_UT_split_compile || type == DW_UT_compile)
			return true;
	return false;
}

static void close_file(struct split_file *file)
{
	dwarf_view_close(&file->owner);
	elf_file_close(&file->elf);
}

void split_files_add(struct split_files *files, struct reader bytes)
{
	CLEANUP(split_unit_close) struct split_unit unit = { 0 };
	struct split_file file = { 0 };

	if (elf_file_open(&file.elf, bytes)) {
		for (size_t i = 0; i < LENGTH(parts); i++)
			file.parts[i] = dwarf_view_unpack(&file.owner, &file.elf, parts[i].name);
		file.strings = dwarf_view_unpack(&file.owner, &file.elf, ".debug_str.dwo");
		file.index = dwarf_view_unpack(&file.owner, &file.elf, ".debug_cu_index");
		if (!file.index.left && open_pieces(&unit, &file, file.parts))
			file.id = id_of(&unit.die);
	}
	if (!(file.id || file.index.left) || !array_append(&files->files, file))
		close_file(&file);
}

void split_files_free(struct split_files *files)
{
	array_for_each(file, &files->files)
		close_file(file);
	array_free(&files->files);
}

const char *split_unit_name(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute)
					?: dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
}

/* An index has ids, the row of each, the columns' numbers, and then offsets and sizes by row. */
static bool find_in_package(const struct split_file *file, uint64_t id, struct reader *pieces)
{
	struct reader index = reader_from(file->index, sizeof(uint32_t));
	uint64_t columns = reader_u32(&index);
	uint64_t rows = reader_u32(&index);
	uint64_t slots = reader_u32(&index);
	struct reader ids = reader_part(&index, slots * sizeof(id));
	uint64_t slot = 0;

	while (ids.left && reader_u64(&ids) != id)
		slot++;

	uint64_t row = slot < slots ? reader_u32_at(index, slot) : 0;
	struct reader table = reader_from(index, slots * sizeof(uint32_t));

	if (!row || row > rows || columns > 16)
		return false;
	for (uint64_t column = 0; column < columns; column++)
		for (size_t i = 0; i < LENGTH(parts); i++)
			if (parts[i].column == reader_u32_at(table, column)) {
				struct reader rest =
					reader_from(file->parts[i],
						    reader_u32_at(table, row * columns + column));

				pieces[i] = reader_part(
					&rest,
					reader_u32_at(table, (rows + row) * columns + column));
			}
	return true;
}

static void take_bases(struct split_unit *unit, const struct split_files *files,
		       Dwarf_Die *skeleton, struct reader range_lists)
{
	Dwarf_Half version = 0;

	dwarf_cu_info(skeleton->cu, &version, NULL, NULL, NULL, NULL, &unit->address_size, NULL);
	dwarf_lowpc(skeleton, &unit->base);
	unit->addresses = reader_from(files->addresses,
				      number_of(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base));
	unit->has_range_lists = version >= 5;
	unit->ranges =
		unit->has_range_lists
			? range_lists
			: reader_from(files->ranges, number_of(skeleton, DW_AT_GNU_ranges_base,
							       DW_AT_GNU_ranges_base));
}

bool split_unit_open(struct split_unit *unit, const struct split_files *files, Dwarf_Die *skeleton)
{
	uint64_t id = id_of(skeleton);

	array_for_each(file, &files->files) {
		struct reader packaged[LENGTH(parts)] = { 0 };
		const struct reader *pieces = file->id ? file->parts : packaged;

		if (id && (file->id ? file->id == id : find_in_package(file, id, packaged))) {
			take_bases(unit, files, skeleton, pieces[PART_RANGE_LISTS]);
			return open_pieces(unit, file, pieces) && id_of(&unit->die) == id;
		}
	}
	return false;
}

void split_unit_close(struct split_unit *unit)
{
	dwarf_view_close(&unit->view);
}

static uint64_t read_address(const struct split_unit *unit, struct reader *reader)
{
	return unit->address_size == 8 ? reader_u64(reader) : reader_u32(reader);
}

static uint64_t read_indexed(const struct split_unit *unit, struct reader *reader)
{
	struct reader place =
		reader_from(unit->addresses, reader_varint(reader) * unit->address_size);

	return read_address(unit, &place);
}

/* libdw would look an index up in a table that it does not have. */
static struct reader value_of(const struct split_unit *unit, const Dwarf_Attribute *attribute)
{
	struct reader units = unit->view.parts.items[PART_INFO].bytes;

	return reader_make(attribute->valp,
			   units.left - MIN((size_t)(attribute->valp - units.next), units.left));
}

static bool find_address(const struct split_unit *unit, Dwarf_Attribute *attribute,
			 uint64_t *address)
{
	struct reader value = value_of(unit, attribute);
	uint64_t index = 0;

	if (attribute->form == DW_FORM_addrx || attribute->form == DW_FORM_GNU_addr_index)
		index = reader_varint(&value);
	else if (attribute->form >= DW_FORM_addrx1 && attribute->form <= DW_FORM_addrx4)
		reader_copy(&value, &index, attribute->form - DW_FORM_addrx1 + 1);
	else
		return false;
	value = reader_from(unit->addresses, index * unit->address_size);
	*address = read_address(unit, &value);
	return !value.failed;
}

static void visit_pairs(const struct split_unit *unit, struct reader list, range_visitor *visit,
			void *context)
{
	uint64_t base = unit->base;

	for (;;) {
		uint64_t start = read_address(unit, &list);
		uint64_t end = read_address(unit, &list);

		if (!start && !end)
			return;
		if (start == (unit->address_size == 8 ? UINT64_MAX : UINT32_MAX))
			base = end;
		else
			visit(context, base + start, base + end);
	}
}

static void visit_list(const struct split_unit *unit, struct reader list, range_visitor *visit,
		       void *context)
{
	uint64_t base = unit->base;

	for (uint8_t kind;
	     (kind = reader_u8(&list)) != DW_RLE_end_of_list && kind <= DW_RLE_start_length;) {
		uint64_t start = kind == DW_RLE_offset_pair  ? base + reader_varint(&list)
				 : kind < DW_RLE_offset_pair ? read_indexed(unit, &list)
							     : read_address(unit, &list);

		if (kind == DW_RLE_base_addressx || kind == DW_RLE_base_address)
			base = start;
		else if (kind == DW_RLE_startx_endx)
			visit(context, start, read_indexed(unit, &list));
		else if (kind == DW_RLE_start_end)
			visit(context, start, read_address(unit, &list));
		else
			visit(context, start,
			      (kind == DW_RLE_offset_pair ? base : start) + reader_varint(&list));
	}
}

static struct reader find_list(const struct split_unit *unit, const Dwarf_Attribute *attribute)
{
	struct reader value = value_of(unit, attribute);
	struct reader offsets = reader_from(unit->ranges, RANGE_LISTS_HEADER_SIZE);

	if (attribute->form == DW_FORM_rnglistx)
		return reader_from(offsets, reader_u32_at(offsets, reader_varint(&value)));
	return reader_from(unit->ranges, reader_u32(&value));
}

void split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, range_visitor *visit,
		       void *context)
{
	Dwarf_Attribute attribute;
	uint64_t start;
	uint64_t end;

	if (dwarf_attr(die, DW_AT_ranges, &attribute)) {
		(unit->has_range_lists ? visit_list : visit_pairs)(
			unit, find_list(unit, &attribute), visit, context);
	} else if (dwarf_attr(die, DW_AT_low_pc, &attribute) &&
		   find_address(unit, &attribute, &start) &&
		   dwarf_attr(die, DW_AT_high_pc, &attribute)) {
		if (!find_address(unit, &attribute, &end))
			end = start + number_of(die, DW_AT_high_pc, DW_AT_high_pc);
		visit(context, start, end);
	}
}
