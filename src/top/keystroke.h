/* A key that was pressed: a Unicode character, or one of these. */
#pragma once

enum keystroke {
	PRESS_NOTHING,
	PRESS_ENTER = 0x110000,
	PRESS_ESCAPE,
	PRESS_BACKSPACE,
	PRESS_UP,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_RESIZE, /* the terminal's doing */
	PRESS_OTHER,
};

#define PRESS_CONTROL(letter) ((letter)&0x1f)
