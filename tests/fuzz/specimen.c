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
	".quad 1, 0, 0, 1f - 0b, 5f - 0b, 6f - 0b, 2f - 0b, 3f - 0b\n"
	"1: .asciz \"main.main\", \"main.folded\"\n"
	"5: .long 0\n"
	"6: .asciz \"main.go\"\n"
	/* The sequences: of depths at 1, files at 6, lines at 9, and inlined calls at 12. */
	"2: .byte 0, 2, 1, 16, 3, 0, 2, 6, 0, 8, 6, 0, 0, 1, 2, 5, 0\n"
	"3: .long 0, 12, 6\n"
	".long 0, 0, 0, 0, 1, 6, 9, 3, 0, 1; .byte 0, 0, 0, 4\n"
	".long 0, 0, 12, -1, -1, -1, 0\n"
	"4: .long 0, 10, 0, 1\n"
	".section .go.module, \"aw\"\n"
	".quad 0b, 1b; .zero 88; .quad 3b, 4b - 3b; .zero 40; .quad bare, bare + 6, bare\n"
	".zero 136; .quad 4b\n"
	".text");
