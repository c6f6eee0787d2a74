#include "elf/elf_recover.h"

#include <dwarf.h>

/* Those values of the dynamic section that are used. */
struct dynamic {
	uint64_t values[DT_NUM];
	uint64_t gnu_hash;
	uint64_t versions;
};

static bool find_segment(const struct elf_file *file, uint32_t type, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(file->elf, i, segment); i++)
		if (segment->p_type == type)
			return true;
	return false;
}

static void recover(struct elf_file *file, enum elf_recovered which, uint64_t address,
		    uint64_t size, Elf_Type type, uint32_t link)
{
	struct reader bytes = elf_file_bytes_at(file, address, size);
	Elf_Data *data =
		address && bytes.left
			? elf_getdata_rawchunk(file->elf, bytes.next - file->bytes.next, size, type)
			: NULL;

	if (data)
		file->recovered[which] = (struct elf_section){
			{ .sh_addr = address, .sh_size = size, .sh_link = FIRST_RECOVERED + link },
			data,
			reader_make(data->d_buf, size)
		};
}

/* The loader goes by its address, and so a tool that moves it need not mend its offset. */
static void read_dynamic(const struct elf_file *file, struct dynamic *dynamic)
{
	GElf_Phdr segment;

	if (!find_segment(file, PT_DYNAMIC, &segment))
		return;

	struct reader entries = elf_file_bytes_from(file, segment.p_vaddr);

	for (uint64_t tag; (tag = elf_file_read_word(file, &entries)) != DT_NULL;) {
		uint64_t value = elf_file_read_word(file, &entries);

		if (tag < DT_NUM)
			dynamic->values[tag] = value;
		else if (tag == DT_GNU_HASH)
			dynamic->gnu_hash = value;
		else if (tag == DT_VERSYM)
			dynamic->versions = value;
	}
}

/* The last symbol ends the chain that begins last. */
static uint64_t count_by_gnu_hash(const struct elf_file *file, struct reader table)
{
	uint32_t bucket_count = reader_u32(&table);
	uint32_t first_hashed = reader_u32(&table);
	uint32_t filter_words = reader_u32(&table);
	uint64_t last = 0;

	reader_u32(&table);
	reader_items(&table, filter_words, elf_file_word_size(file));
	for (uint32_t i = 0; i < bucket_count && !table.failed; i++) {
		uint32_t chain = reader_u32(&table);

		last = MAX(last, chain);
	}
	if (last < first_hashed)
		return first_hashed;
	reader_items(&table, last - first_hashed, sizeof(uint32_t));
	while (!(reader_u32(&table) & 1) && !table.failed)
		last++;
	return table.failed ? 0 : last + 1;
}

/* Nothing says how many symbols there are but a hash table, and that may leave out imports. */
static uint64_t count_symbols(const struct elf_file *file, const struct dynamic *dynamic)
{
	struct reader table =
		reader_from(elf_file_bytes_from(file, dynamic->values[DT_HASH]), sizeof(uint32_t));
	uint64_t count =
		dynamic->gnu_hash
			? count_by_gnu_hash(file, elf_file_bytes_from(file, dynamic->gnu_hash))
		: dynamic->values[DT_HASH] ? reader_u32(&table)
					   : 0;
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(file->recovered[RECOVERED_RELA_PLT].data, i, &relocation); i++)
		count = MAX(count, GELF_R_SYM(relocation.r_info) + 1);
	return count;
}

static void recover_dynamic(struct elf_file *file)
{
	struct dynamic dynamic = { 0 };
	const uint64_t *values = dynamic.values;

	read_dynamic(file, &dynamic);
	recover(file, RECOVERED_RELA_DYN, values[DT_RELA], values[DT_RELASZ], ELF_T_RELA,
		RECOVERED_DYNSYM);
	if (values[DT_PLTREL] == DT_RELA)
		recover(file, RECOVERED_RELA_PLT, values[DT_JMPREL], values[DT_PLTRELSZ],
			ELF_T_RELA, RECOVERED_DYNSYM);

	uint64_t count = count_symbols(file, &dynamic);

	recover(file, RECOVERED_DYNSTR, values[DT_STRTAB], values[DT_STRSZ], ELF_T_BYTE,
		RECOVERED_COUNT);
	recover(file, RECOVERED_DYNSYM, values[DT_SYMTAB],
		count * gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT), ELF_T_SYM,
		RECOVERED_DYNSTR);
	recover(file, RECOVERED_VERSIONS, dynamic.versions, count * sizeof(GElf_Versym), ELF_T_HALF,
		RECOVERED_DYNSYM);
}

static uint64_t read_distance(struct reader *reader)
{
	return (uint64_t)(int32_t)reader_u32(reader);
}

/* It need not end with a mark, so its size comes from the last entry that its index lists. */
static void recover_eh_frame(struct elf_file *file)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	uint8_t format[sizeof(usual)];
	GElf_Phdr segment;

	if (!find_segment(file, PT_GNU_EH_FRAME, &segment))
		return;

	struct reader index = elf_file_bytes_from(file, segment.p_vaddr);

	reader_copy(&index, format, sizeof(format));

	uint64_t start = segment.p_vaddr + sizeof(format) + read_distance(&index);
	uint64_t last = start;

	if (memcmp(format, usual, sizeof(usual)) != 0)
		return;
	for (uint32_t left = reader_u32(&index); left && !index.failed; left--) {
		read_distance(&index); /* of its function */

		uint64_t entry = segment.p_vaddr + read_distance(&index);

		last = MAX(last, entry);
	}

	struct reader entry = elf_file_bytes_from(file, last);

	recover(file, RECOVERED_EH_FRAME, start,
		last - start + sizeof(uint32_t) + reader_u32(&entry), ELF_T_BYTE, RECOVERED_COUNT);
}

bool elf_recover_open(struct elf_file *file, struct reader bytes)
{
	if (!elf_file_open(file, bytes))
		return false;
	if (!elf_file_section(file, ".dynsym").header.sh_type)
		recover_dynamic(file);
	if (!elf_file_section(file, ".eh_frame").header.sh_type)
		recover_eh_frame(file);
	return true;
}
