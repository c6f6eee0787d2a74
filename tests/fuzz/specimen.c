/* A small library that has every source of names and of unwinding rules. It is never run. */
int imported(int value);
int exported(int count);

static inline __attribute__((always_inline)) int inlined(int value)
{
	return imported(value) + imported(value + 1);
}

static __attribute__((noinline)) int mangled(int count) __asm__("_ZN5space4workEi");

static int mangled(int count)
{
	return *(volatile char *)__builtin_alloca_with_align((unsigned)count, 512) =
		       (char)inlined(count);
}

int exported(int count)
{
	return mangled(count) * inlined(count);
}

/* Code with no rules, and the table and the moduledata that Go 1.26 would make for it. */
__asm__(".text\n"
	"bare: push %rbp; mov %rsp, %rbp; pop %rbp; ret\n"
	".section .gopclntab, \"a\"\n"
	"0: .long 0xfffffff1; .byte 0, 0, 1, 8\n"
	".quad 1, 0, 0, 1f - 0b, 0, 0, 2f - 0b, 3f - 0b\n"
	"1: .asciz \"main.main\"\n"
	"2: .byte 0, 2, 1, 16, 3, 0\n"
	"3: .long 0, 12, 4\n"
	".long 0, 0, 0, 0, 1, 0, 0, 0, 0, 1; .byte 0, 0\n"
	"4: .section .go.module, \"aw\"\n"
	".quad 0b, 1b; .zero 88; .quad 3b, 4b - 3b; .zero 40; .quad bare, bare + 4, bare\n"
	".text");
