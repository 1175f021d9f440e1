/* A picture with lines and labels on it. Coordinates are pixels from the top left. */
#ifndef KDSL_CLI_CANVAS_H
#define KDSL_CLI_CANVAS_H

#include <stdint.h>
#include <stdio.h>

enum { CHANNELS = 3, LETTER_WIDTH = 10, LETTER_HEIGHT = 12 };

typedef struct {
    int width, height;
    uint8_t *rgb;
} Canvas;

Canvas white_canvas(int width, int height);

/* Copies the picture, and draws a frame around it. */
void paste_framed(Canvas canvas, Canvas picture, int left, int top);

void draw_line(Canvas canvas, double x0, double y0, double x1, double y1);

/* Centred on `y`. With an `anchor` of 0 the text starts at `x`, and with 1 it ends there.
 * It has letters only for numbers and the names of axes; 'p' is pi. */
void draw_text(Canvas canvas, double x, double y, double anchor, const char *text);

void write_png(FILE *out, Canvas canvas);

#endif
