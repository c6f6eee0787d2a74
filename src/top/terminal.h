/* The terminal, through ncurses, which is loaded only here. */
#pragma once

#include "base/error.h"
#include "top/canvas.h"

struct terminal;

/* Takes over the screen. Keys come from /dev/tty if standard input is a pipe. */
struct terminal *terminal_open(struct hc_error *error);

/* Gives the screen back as it was. */
void terminal_close(struct terminal *terminal);

/* A blank canvas of its size. */
struct canvas terminal_canvas(const struct terminal *terminal);

void terminal_show(struct terminal *terminal, const struct canvas *canvas);

/* Waits for a keystroke, and gives KEYSTROKE_NOTHING if none comes. */
int terminal_read(struct terminal *terminal, int timeout_ms);

/* Whether it has hung up, or a signal has asked the program to end. */
bool terminal_has_ended(struct terminal *terminal);
