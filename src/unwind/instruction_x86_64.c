#include "unwind/instruction.h"

#include "base/macros.h"

#define MAX_SIZE 15

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
};

/* In the order of the encoding. */
enum {
	RBX = 3,
	RSP,
};

/*
 * What follows each opcode: m a ModRM byte; b, w, d and q an immediate of 1, 2, 4 and 8 bytes; z
 * one of 2 or 4, and v of 2, 4 or 8; B and Z a ModRM byte as well as b or z; e three bytes. t and T
 * are B and Z for `test`, and m otherwise. p is a prefix, and x no opcode at all.
 */
/* clang-format off */
static const char operands[2][257] = {
	"mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
	"pppppppppppppppp" "................" "xxxmppppzZbB...." "bbbbbbbbbbbbbbbb"
	"BZxBmmmmmmmmmmmm" "..........x....." "qqqq....bz......" "bbbbbbbbvvvvvvvv"
	"BBw.xxBZe.w..bx." "mmmmxxx.mmmmmmmm" "bbbbbbbbddxb...." "p.pp..tT......mm",

	"mmmmx.....x.xm.B" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.xxxxxxxx"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
	"dddddddddddddddd" "mmmmmmmmmmmmmmmm" "...mBmmm...mBmmm" "mmmmmmmmmmBmmmmm"
	"mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm",
};

/*
 * Which general register each opcode writes: r the ModRM byte's `reg`, m its `r/m`, x both, o the
 * one in the opcode. Capitals write one byte of it.
 */
static const char destinations[2][257] = {
	"MmRr....MmRr...." "MmRr....MmRr...." "MmRr....MmRr...." "MmRr............"
	"................" "................" "...r.....r.r...." "................"
	"Mm.m..XxMmRrmr.." "oooooooo........" "................" "OOOOOOOOoooooooo"
	"Mm....Mm........" "MmMm............" "................" "......Mm......Mm",

	"..rr............" "................" "............rr.." "................"
	"rrrrrrrrrrrrrrrr" "r..............." "................" "..............m."
	"................" "MMMMMMMMMMMMMMMM" "....mm.....mmm.r" "Mm.m..rrr.mmrrrr"
	"Xx...r.moooooooo" ".......r........" "................" "................",
};
/* clang-format on */

struct encoding {
	uint8_t rex; /* a vector prefix gives the same bits */
	bool is_short;
	bool is_vector;
	uint8_t repeat; /* the prefix 0xf2 or 0xf3, if any */
	uint8_t map;
	uint8_t opcode;
	uint8_t reg;
	uint8_t rm; /* the register, or the base of the address; NO_REGISTER for other addresses */
	bool in_memory;
	bool from_pc;
	int32_t displacement;
	int64_t immediate;
};

static uint8_t dwarf_number(unsigned number)
{
	static const uint8_t first[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return number < LENGTH(first) ? first[number] : (uint8_t)number;
}

static void read_vector_prefix(struct reader *code, uint8_t first, struct encoding *encoding)
{
	uint8_t second = reader_u8(code);
	uint8_t last = first == 0xc5 ? second : reader_u8(code);

	encoding->is_vector = true;
	encoding->map = first == 0xc5 ? 1 : second & 7;
	encoding->rex = (uint8_t)~second >> 5 & (first == 0xc5 ? REX_R : 7);
	encoding->repeat = (last & 3) == 2 ? 0xf3 : (last & 3) == 3 ? 0xf2 : 0;
	if (first == 0x62)
		reader_u8(code);
}

static void read_opcode(struct reader *code, struct encoding *encoding)
{
	uint8_t byte;

	while (operands[0][byte = reader_u8(code)] == 'p') {
		encoding->rex = byte >> 4 == 4 ? byte : 0;
		encoding->is_short |= byte == 0x66;
		if (byte == 0xf2 || byte == 0xf3)
			encoding->repeat = byte;
	}
	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
		read_vector_prefix(code, byte, encoding);
		byte = reader_u8(code);
	} else if (byte == 0x0f) {
		byte = reader_u8(code);
		encoding->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
		if (encoding->map > 1)
			byte = reader_u8(code);
	}
	encoding->opcode = byte;
}

static void read_modrm(struct reader *code, struct encoding *encoding)
{
	uint8_t byte = reader_u8(code);
	unsigned mode = byte >> 6;
	unsigned base = byte & 7;
	bool is_indexed = false;

	encoding->reg = (byte >> 3 & 7) | (encoding->rex & REX_R ? 8 : 0);
	encoding->in_memory = mode != 3;
	encoding->from_pc = mode == 0 && base == 5;
	if (mode != 3 && base == 4) {
		byte = reader_u8(code);
		base = byte & 7;
		is_indexed = (byte >> 3 & 7) != 4 || (encoding->rex & REX_X);
	}

	bool has_no_base = mode == 0 && base == 5;

	encoding->rm = has_no_base || is_indexed
			       ? NO_REGISTER
			       : (uint8_t)(base | (encoding->rex & REX_B ? 8 : 0));
	if (mode == 1)
		encoding->displacement = (int32_t)(int8_t)reader_u8(code);
	else if (mode == 2 || has_no_base)
		encoding->displacement = (int32_t)reader_u32(code);
}

static void read_immediate(struct reader *code, char kind, struct encoding *encoding)
{
	bool is_wide = encoding->rex & REX_W;

	if (kind == 'q' || (kind == 'v' && is_wide))
		reader_u64(code);
	else if (kind == 'e')
		reader_bytes(code, 3);
	else if (kind == 'b')
		encoding->immediate = (int64_t)(int8_t)reader_u8(code);
	else if (kind == 'w' || (kind != 'd' && encoding->is_short && !is_wide))
		reader_u16(code);
	else
		encoding->immediate = (int32_t)reader_u32(code);
}

static void read_operands(struct reader *code, struct encoding *encoding)
{
	int kind = encoding->map < 2    ? operands[encoding->map][encoding->opcode]
		   : encoding->map == 3 ? 'B'
					: 'm';
	bool is_test = kind == 't' || kind == 'T';

	if (kind == 'x' || (encoding->is_vector && !encoding->map)) {
		reader_fail(code);
	} else if (kind == 'm' || kind == 'B' || kind == 'Z' || is_test) {
		read_modrm(code, encoding);
		if (kind != 'm' && (!is_test || encoding->reg % 8 < 2))
			read_immediate(code, kind == 'B' || kind == 't' ? 'b' : 'z', encoding);
	} else if (kind != '.') {
		read_immediate(code, (char)kind, encoding);
	}
}

static int find_destination(const struct encoding *encoding)
{
	uint8_t opcode = encoding->opcode;
	unsigned variant = encoding->reg % 8;

	switch (encoding->map << 8 | opcode) {
	case 0x80 ... 0x83: /* cmp */
		return variant == 7 ? '.' : destinations[0][opcode];
	case 0xf6 ... 0xf7: /* only not and neg */
		return variant / 2 == 1 ? destinations[0][opcode] : '.';
	case 0xfe ... 0xff: /* only inc and dec */
		return variant < 2 ? destinations[0][opcode] : '.';
	case 0x17e:
		return encoding->repeat ? '.' : 'm';
	case 0x1ba: /* bt */
		return variant == 4 ? '.' : 'm';
	case 0x140 ... 0x14f:
	case 0x190 ... 0x19f: /* with a vector prefix, these are of mask registers */
		return !encoding->is_vector ? destinations[1][opcode] : opcode == 0x93 ? 'r' : '.';
	case 0x2f0 ... 0x2f2:
	case 0x2f5 ... 0x2f7:
	case 0x3f0:
		return 'r';
	case 0x314 ... 0x317:
		return 'm';
	default:
		return encoding->map < 2 ? destinations[encoding->map][opcode] : '.';
	}
}

static unsigned register_in_opcode(const struct encoding *encoding)
{
	return encoding->opcode % 8 | (encoding->rex & REX_B ? 8 : 0);
}

static uint32_t find_written(const struct encoding *encoding)
{
	int destination = find_destination(encoding);
	/* Without REX, the byte registers 4 to 7 are the second bytes of the first four. */
	unsigned mask = destination < 'a' && !encoding->rex ? 3 : 15;
	uint32_t written =
		encoding->map == 1 && encoding->opcode == 0xa2 ? 1U << RBX : 0; /* cpuid */

	destination |= 'a' - 'A';
	if (destination == 'r' || destination == 'x')
		written |= 1U << dwarf_number(encoding->reg & mask);
	if ((destination == 'm' || destination == 'x') && !encoding->in_memory)
		written |= 1U << dwarf_number(encoding->rm & mask);
	if (destination == 'o')
		written |= 1U << dwarf_number(register_in_opcode(encoding) & mask);
	return written;
}

static enum instruction_flow find_flow(const struct encoding *encoding)
{
	if (encoding->is_vector)
		return FLOW_NEXT;
	switch (encoding->map << 8 | encoding->opcode) {
	case 0x90:
		return encoding->repeat || (encoding->rex & REX_B) ? FLOW_NEXT : FLOW_PADDING;
	case 0x11f:
		return FLOW_PADDING;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x18f:
		return FLOW_BRANCH;
	case 0xe8:
		return FLOW_CALL;
	case 0xe9:
	case 0xeb:
		return FLOW_JUMP;
	case 0xc2 ... 0xc3:
		return FLOW_RETURN;
	case 0x00: /* zeros fill the space between sections */
		return encoding->in_memory && !encoding->reg && !encoding->rm ? FLOW_TRAP
									      : FLOW_NEXT;
	case 0xca ... 0xcc:
	case 0xcf:
	case 0xf4:
	case 0x10b:
	case 0x1b9:
		return FLOW_TRAP;
	case 0xff:
		if (encoding->reg % 8 == 4)
			return encoding->from_pc ? FLOW_RETURN : FLOW_COMPUTED_JUMP;
		return encoding->reg % 8 == 2 ? FLOW_CALL : FLOW_NEXT;
	default:
		return FLOW_NEXT;
	}
}

static void set_effect(struct instruction *instruction, enum instruction_effect effect,
		       unsigned operand, unsigned base, int64_t amount)
{
	instruction->effect = effect;
	instruction->operand = dwarf_number(operand);
	instruction->base = dwarf_number(base);
	instruction->amount = (int32_t)amount;
	instruction->written = 0;
}

/* Those of whole registers: mov, lea, add and sub. */
static void find_arithmetic(const struct encoding *encoding, struct instruction *instruction)
{
	uint8_t opcode = encoding->opcode;
	unsigned variant = encoding->reg % 8;

	if (encoding->in_memory && (opcode == 0x89 || opcode == 0x8b || opcode == 0x8d))
		set_effect(instruction,
			   opcode == 0x89   ? EFFECT_STORE
			   : opcode == 0x8b ? EFFECT_LOAD
					    : EFFECT_SET,
			   encoding->reg, encoding->rm, encoding->displacement);
	else if (opcode == 0x89)
		set_effect(instruction, EFFECT_SET, encoding->rm, encoding->reg, 0);
	else if (opcode == 0x8b)
		set_effect(instruction, EFFECT_SET, encoding->reg, encoding->rm, 0);
	else if ((opcode == 0x81 || opcode == 0x83) && !encoding->in_memory &&
		 (variant == 0 || variant == 5))
		set_effect(instruction, EFFECT_SET, encoding->rm, encoding->rm,
			   variant ? -encoding->immediate : encoding->immediate);
}

static void find_effect(const struct encoding *encoding, struct instruction *instruction)
{
	unsigned operand = encoding->in_memory ? NO_REGISTER : encoding->rm;

	switch (encoding->map << 8 | encoding->opcode) {
	case 0x50 ... 0x5f:
		set_effect(instruction, encoding->opcode < 0x58 ? EFFECT_PUSH : EFFECT_POP,
			   register_in_opcode(encoding), NO_REGISTER, 0);
		break;
	case 0x68:
	case 0x6a:
	case 0x9c ... 0x9d:
		set_effect(instruction, encoding->opcode == 0x9d ? EFFECT_POP : EFFECT_PUSH,
			   NO_REGISTER, NO_REGISTER, 0);
		break;
	case 0x8f:
		set_effect(instruction, EFFECT_POP, operand, NO_REGISTER, 0);
		break;
	case 0xff:
		if (encoding->reg % 8 == 6)
			set_effect(instruction, EFFECT_PUSH, operand, encoding->rm,
				   encoding->displacement);
		break;
	case 0xc8: /* enter */
		instruction->written = 1U << dwarf_number(RSP);
		break;
	case 0xc9:
		instruction->effect = EFFECT_LEAVE;
		break;
	case 0x31:
	case 0x33:
		if (operand == encoding->reg)
			set_effect(instruction, EFFECT_ZERO, operand, NO_REGISTER, 0);
		break;
	default:
		if (!encoding->map && (encoding->rex & REX_W))
			find_arithmetic(encoding, instruction);
	}
}

/* mov $SYS_rt_sigreturn, %rax; syscall */
static bool is_signal_return(const struct encoding *encoding, struct reader *code)
{
	bool sets_rax = encoding->opcode == 0xb8
				? !encoding->rex
				: encoding->opcode == 0xc7 && !encoding->in_memory && !encoding->rm;

	return !encoding->map && sets_rax && encoding->immediate == 15 && code->left >= 2 &&
	       memcmp(code->next, "\x0f\x05", 2) == 0 && reader_u16(code);
}

bool instruction_decode(struct reader code, uint64_t address, struct instruction *instruction)
{
	size_t room = code.left = MIN(code.left, MAX_SIZE);
	struct encoding encoding = { 0 };

	read_opcode(&code, &encoding);
	read_operands(&code, &encoding);
	if (code.failed)
		return false;
	*instruction = (struct instruction){
		.operand = NO_REGISTER,
		.base = NO_REGISTER,
		.flow = is_signal_return(&encoding, &code) ? FLOW_SIGNAL_RETURN
							   : find_flow(&encoding),
		.written = find_written(&encoding),
	};
	instruction->size = (uint8_t)(room - code.left);
	find_effect(&encoding, instruction);
	if (instruction->flow >= FLOW_CALL && instruction->flow <= FLOW_JUMP &&
	    encoding.opcode != 0xff)
		instruction->target = address + instruction->size + (uint64_t)encoding.immediate;
	return true;
}
