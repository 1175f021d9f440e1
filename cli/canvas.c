/* Draws smooth black lines, and labels in a small font that is made of them. */
#include "canvas.h"

#include <math.h>
#include <png.h>
#include <string.h>

#include "process.h"

static const double line_width = 1.3, font_scale = LETTER_HEIGHT / 7.0;

/* Strokes through points "xy", with x from 0 to 4. The base line is y = 2, and capitals reach 9. */
static const char *const font[] = {
    ['0'] = "120308193948433212",
    ['1'] = "172922 1232",
    ['2'] = "0819394846030242",
    ['3'] = "081939484736 16364543321203",
    ['4'] = "32390444",
    ['5'] = "490906364543321203",
    ['6'] = "39190803123243453606",
    ['7'] = "094912",
    ['8'] = "16070819394847361605031232434536",
    ['9'] = "12324348391908061545",
    ['+'] = "0545 2327",
    ['-'] = "0545",
    ['.'] = "2222",
    ['I'] = "1939 2922 1232",
    ['R'] = "02093948463505 2542",
    ['a'] = "17374642 45150403123243",
    ['e'] = "054546371706031242",
    ['g'] = "431304061747413010",
    ['i'] = "2722 2929",
    ['m'] = "0207 06172622 26374642",
    ['p'] = "0747 1712 373342",
    ['r'] = "1217 153747",
    ['z'] = "07470242",
};

static uint8_t *pixel(Canvas canvas, int x, int y) {
    return canvas.rgb + ((size_t)y * canvas.width + x) * CHANNELS;
}

Canvas white_canvas(int width, int height) {
    size_t size = (size_t)width * height * CHANNELS;
    return (Canvas){width, height, memset(allocate(size, 1), UINT8_MAX, size)};
}

void paste_framed(Canvas canvas, Canvas picture, int left, int top) {
    for (int y = -1; y <= picture.height; y++)
        memset(pixel(canvas, left - 1, top + y), 0, ((size_t)picture.width + 2) * CHANNELS);
    for (int y = 0; y < picture.height; y++)
        memcpy(pixel(canvas, left, top + y), pixel(picture, 0, y),
               (size_t)picture.width * CHANNELS);
}

void draw_line(Canvas canvas, double x0, double y0, double x1, double y1) {
    double dx = x1 - x0, dy = y1 - y0, length_squared = dx * dx + dy * dy;
    double radius = length_squared > 0 ? line_width / 2 : line_width; /* a dot needs more ink */
    int right = (int)fmin(fmax(x0, x1) + 2, canvas.width - 1);
    int bottom = (int)fmin(fmax(y0, y1) + 2, canvas.height - 1);
    for (int y = (int)fmax(fmin(y0, y1) - 2, 0); y <= bottom; y++)
        for (int x = (int)fmax(fmin(x0, x1) - 2, 0); x <= right; x++) {
            double u = x + 0.5 - x0, v = y + 0.5 - y0;
            double along = length_squared > 0 ? (u * dx + v * dy) / length_squared : 0;
            along = fmin(fmax(along, 0), 1);
            double light = hypot(u - along * dx, v - along * dy) + 0.5 - radius;
            uint8_t *rgb = pixel(canvas, x, y);
            for (int c = 0; c < CHANNELS; c++) rgb[c] = (uint8_t)fmin(rgb[c], 255 * fmax(light, 0));
        }
}

static void draw_letter(Canvas canvas, double left, double base, const char *strokes) {
    for (const char *at = strokes; at[0] && at[1] && at[2]; at += at[2] == ' ' ? 3 : 2)
        if (at[2] != ' ')
            draw_line(canvas, left + (at[0] - '0') * font_scale, base - (at[1] - '2') * font_scale,
                      left + (at[2] - '0') * font_scale, base - (at[3] - '2') * font_scale);
}

void draw_text(Canvas canvas, double x, double y, double anchor, const char *text) {
    double left = floor(x - anchor * LETTER_WIDTH * (double)strlen(text)) + 1.5;
    double base = floor(y + LETTER_HEIGHT / 2.0) + 0.5;
    for (size_t i = 0; text[i]; i++) {
        unsigned char letter = text[i];
        if (letter < COUNT_OF(font) && font[letter])
            draw_letter(canvas, left + (double)i * LETTER_WIDTH, base, font[letter]);
    }
}

void write_png(FILE *out, Canvas canvas) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = canvas.width,
                       .height = canvas.height,
                       .format = PNG_FORMAT_RGB};
    if (!png_image_write_to_stdio(&image, out, 0, canvas.rgb, 0, NULL) && !ferror(out))
        die("cannot make the picture: %s", image.message);
}
