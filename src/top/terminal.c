#include "top/terminal.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#include "base/lazy_library.h"
#include "base/signals.h"
#include "top/keystroke.h"

/* clang-format off */
#define CURSES_FUNCTIONS(F)                                                                     \
	F(cbreak) F(clearok) F(curs_set) F(delscreen) F(endwin) F(getmaxx) F(getmaxy)           \
	F(has_colors) F(init_pair) F(keypad) F(newterm) F(newwin) F(nodelay) F(noecho)          \
	F(set_escdelay) F(start_color) F(tigetstr) F(use_default_colors)            \
	F(waddnwstr) F(wattr_set) F(werase) F(wget_wch) F(wmove) F(wrefresh)
/* clang-format on */

LIBRARY(libcurses, "libncursesw.so.6", "libncursesw6", CURSES_FUNCTIONS)

enum {
	ESCAPE_DELAY_MS = 50,
	DEFAULT_COLOUR = -1,
	REPLACEMENT_CHARACTER = 0xfffd,
};

struct terminal {
	struct libcurses curses;
	SCREEN *screen;
	WINDOW *window;
	FILE *keyboard;
	int signals;
	bool coloured;
	bool ended;
};

/* The colours are the terminal's own eight on its own background, so they suit a light one too. */
static const struct look {
	attr_t without_colour;
	attr_t with_colour;
	short foreground;
	short background;
} looks[STYLE_COUNT] = {
	[STYLE_PLAIN] = { A_NORMAL, A_NORMAL, DEFAULT_COLOUR, DEFAULT_COLOUR },
	[STYLE_FAINT] = { A_DIM, A_DIM, DEFAULT_COLOUR, DEFAULT_COLOUR },
	[STYLE_STRONG] = { A_BOLD, A_BOLD, DEFAULT_COLOUR, DEFAULT_COLOUR },
	[STYLE_ACCENT] = { A_BOLD, A_BOLD, COLOR_CYAN, DEFAULT_COLOUR },
	[STYLE_GRAPH] = { A_DIM, A_NORMAL, COLOR_BLUE, DEFAULT_COLOUR },
	[STYLE_GOOD] = { A_BOLD, A_BOLD, COLOR_GREEN, DEFAULT_COLOUR },
	[STYLE_WARNING] = { A_BOLD, A_NORMAL, COLOR_YELLOW, DEFAULT_COLOUR },
	[STYLE_ALARM] = { A_BOLD, A_BOLD, COLOR_RED, DEFAULT_COLOUR },
	[STYLE_KERNEL] = { A_NORMAL, A_NORMAL, COLOR_MAGENTA, DEFAULT_COLOUR },
	[STYLE_CURSOR] = { A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_CYAN },
};

static const struct {
	wint_t theirs;
	bool is_function_key;
	int ours;
} special_keys[] = {
	{ '\n', false, KEYSTROKE_ENTER },       { '\r', false, KEYSTROKE_ENTER },
	{ '\033', false, KEYSTROKE_ESCAPE },    { '\177', false, KEYSTROKE_BACKSPACE },
	{ '\b', false, KEYSTROKE_BACKSPACE },   { KEY_BACKSPACE, true, KEYSTROKE_BACKSPACE },
	{ KEY_ENTER, true, KEYSTROKE_ENTER },   { KEY_RESIZE, true, KEYSTROKE_RESIZE },
	{ KEY_UP, true, KEYSTROKE_UP },         { KEY_DOWN, true, KEYSTROKE_DOWN },
	{ KEY_LEFT, true, KEYSTROKE_LEFT },     { KEY_RIGHT, true, KEYSTROKE_RIGHT },
	{ KEY_PPAGE, true, KEYSTROKE_PAGE_UP }, { KEY_NPAGE, true, KEYSTROKE_PAGE_DOWN },
	{ KEY_HOME, true, KEYSTROKE_HOME },     { KEY_END, true, KEYSTROKE_END },
};

static void set_colours(struct terminal *terminal)
{
	const struct libcurses *curses = &terminal->curses;
	const char *refusal = getenv("NO_COLOR");

	terminal->coloured = !(refusal && *refusal) && curses->has_colors() &&
			     curses->start_color() == OK && curses->use_default_colors() == OK;
	for (short style = 1; terminal->coloured && style < STYLE_COUNT; style++)
		curses->init_pair(style, looks[style].foreground, looks[style].background);
}

static int start_curses(struct terminal *terminal, struct hc_error *error)
{
	const struct libcurses *curses = &terminal->curses;

	/* All of hindcast's output is UTF-8, whatever locale sudo or ssh has left. */
	if (!setlocale(LC_CTYPE, "C.UTF-8"))
		setlocale(LC_CTYPE, "");
	terminal->screen = curses->newterm(NULL, stdout, terminal->keyboard);
	if (!terminal->screen || !curses->tigetstr("cup"))
		return error_set(error, ENOTTY,
				 "cannot draw on a terminal of the type '%s'; try TERM=xterm",
				 getenv("TERM") ?: "");
	/* A size of zero is the whole screen's, and ncurses keeps it so. */
	terminal->window = curses->newwin(0, 0, 0, 0);
	if (!terminal->window)
		return error_memory(error);
	curses->cbreak();
	curses->noecho();
	curses->curs_set(0);
	curses->set_escdelay(ESCAPE_DELAY_MS);
	curses->keypad(terminal->window, true);
	curses->nodelay(terminal->window, true);
	set_colours(terminal);
	return 0;
}

static int take_over(struct terminal *terminal, struct hc_error *error)
{
	if (libcurses_load(&terminal->curses, error) < 0)
		return -1;
	terminal->keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!terminal->keyboard)
		return error_system(error, "cannot read keys from /dev/tty");
	/* They stay blocked, so that a second Ctrl-C does not cut short the clearing up. */
	terminal->signals = signals_catch(SIGNALS(SIGHUP, SIGINT, SIGQUIT, SIGTERM), NULL, NULL);
	if (terminal->signals < 0)
		return error_system(error, "cannot wait for signals");
	return start_curses(terminal, error);
}

struct terminal *terminal_open(struct hc_error *error)
{
	struct terminal *terminal = allocate(sizeof(*terminal), error);

	if (!terminal)
		return NULL;
	terminal->signals = -1;
	if (take_over(terminal, error) == 0)
		return terminal;
	terminal_close(terminal);
	return NULL;
}

void terminal_close(struct terminal *terminal)
{
	if (terminal->screen) {
		terminal->curses.endwin();
		terminal->curses.delscreen(terminal->screen);
	}
	if (terminal->keyboard && terminal->keyboard != stdin)
		fclose(terminal->keyboard);
	close_descriptor(&terminal->signals);
	free(terminal);
}

struct canvas terminal_canvas(const struct terminal *terminal)
{
	return (struct canvas){ .rows = terminal->curses.getmaxy(terminal->window),
				.columns = terminal->curses.getmaxx(terminal->window) };
}

/* The layout went by one table of widths and ncurses goes by another, so they must agree. */
static void put_text(struct terminal *terminal, const char *text)
{
	ucs4_t character;

	for (const uint8_t *next = (const uint8_t *)text; (next = u8_next(&character, next));) {
		int width = uc_width(character, "UTF-8");

		if (wcwidth((wchar_t)character) == width)
			terminal->curses.waddnwstr(terminal->window, &(wchar_t){ character }, 1);
		else
			while (width-- > 0)
				terminal->curses.waddnwstr(terminal->window,
							   &(wchar_t){ REPLACEMENT_CHARACTER }, 1);
	}
}

void terminal_show(struct terminal *terminal, const struct canvas *canvas)
{
	const struct libcurses *curses = &terminal->curses;

	curses->werase(terminal->window);
	array_for_each(run, &canvas->runs) {
		const struct look *look = &looks[run->style];

		curses->wattr_set(terminal->window,
				  terminal->coloured ? look->with_colour : look->without_colour,
				  terminal->coloured ? (short)run->style : 0, NULL);
		curses->wmove(terminal->window, run->row, run->column);
		put_text(terminal, canvas->text.data + run->text);
	}
	curses->wrefresh(terminal->window);
}

static int take_key(struct terminal *terminal)
{
	wint_t key;
	int kind = terminal->curses.wget_wch(terminal->window, &key);

	if (kind == ERR)
		return KEYSTROKE_NOTHING;
	for (size_t i = 0; i < LENGTH(special_keys); i++)
		if (special_keys[i].theirs == key &&
		    special_keys[i].is_function_key == (kind == KEY_CODE_YES))
			return special_keys[i].ours;
	if (kind == KEY_CODE_YES || key >= KEYSTROKE_ENTER)
		return KEYSTROKE_OTHER;
	if (key == KEYSTROKE_CONTROL('l'))
		terminal->curses.clearok(terminal->window, true);
	return (int)key;
}

static void await(struct terminal *terminal, short keyboard_events, int timeout_ms)
{
	struct pollfd waits[] = { { .fd = fileno(terminal->keyboard), .events = keyboard_events },
				  { .fd = terminal->signals, .events = POLLIN } };

	if (poll(waits, LENGTH(waits), timeout_ms) > 0)
		terminal->ended |= (waits[0].revents & ~POLLIN) || waits[1].revents;
}

int terminal_read(struct terminal *terminal, int timeout_ms)
{
	int key = take_key(terminal);

	if (key != KEYSTROKE_NOTHING || timeout_ms == 0)
		return key;
	await(terminal, POLLIN, timeout_ms);
	return take_key(terminal);
}

bool terminal_has_ended(struct terminal *terminal)
{
	await(terminal, 0, 0);
	return terminal->ended;
}
