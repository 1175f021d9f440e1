"""kdsl plot, judged by the pixels."""

import colorsys

import numpy as np
from harness import CommandTest
from PIL import Image


def hue(colour):
    """In turns, from red."""
    return colorsys.rgb_to_hsv(*colour)[0]


class Plot(CommandTest):
    def plot(self, *arguments, window):
        """Draws the window, and returns the colour at a point as a function of the point."""
        self.kdsl("plot", *arguments, "--window", ",".join(map(str, window)), "-o", "plot.png")
        with Image.open("plot.png") as image:
            self.pixels = np.asarray(image).astype(int)
        black = self.pixels.sum(axis=2) == 0
        self.top, self.bottom = np.flatnonzero(black.sum(axis=1) > 170)[[0, -1]]
        self.left, self.right = np.flatnonzero(black.sum(axis=0) > self.bottom - self.top)[:2]
        x0, x1, y0, y1 = window

        def colour(z):
            x = np.interp(z.real, [x0, x1], [self.left + 1, self.right])
            y = np.interp(z.imag, [y0, y1], [self.bottom, self.top + 1])
            return self.pixels[int(y), int(x)]

        return colour

    def test_zeros_poles_and_winding(self):
        zero, pole = 1 + 0.5j, -2
        colour = self.plot("(z - a) / (z + 2)", "a=1+0.5i", window=(-3, 3, -1, 2))
        self.assertEqual((self.right - self.left - 1, self.bottom - self.top - 1), (720, 360))
        self.assertLess(colour(zero).mean(), 60)
        self.assertGreater(colour(pole).mean(), 200)
        for centre, winding in ((zero, 1), (pole, -1), (-0.5 + 1j, 0)):
            hues = [hue(colour(centre + 0.3 * np.exp(2j * np.pi * k / 24))) for k in range(25)]
            turns = np.unwrap(hues, period=1)
            self.assertAlmostEqual(turns[-1] - turns[0], winding, delta=0.05)

        key = self.pixels[:, self.right + 38]
        middle = (self.top + self.bottom) // 2
        self.assertAlmostEqual(
            hue(colour(zero + 0.3 * (zero - pole))), hue(key[middle]), delta=0.02
        )

    def test_ticks_are_where_the_round_numbers_are(self):
        self.plot("(z - a) / (z + 2)", "a=1+0.5i", window=(-0.5, 5.5, 0, 3))
        ticks = np.flatnonzero(self.pixels[self.bottom + 3, self.left + 1 : self.right, 0] == 0)
        np.testing.assert_allclose(ticks, np.arange(60, 720, 120), atol=1)
        labels = self.pixels[self.bottom + 12 : self.bottom + 28].min(axis=(0, 2)) < 128
        for x in ticks + self.left + 1:
            self.assertTrue(labels[x - 5 : x + 5].any())
            self.assertFalse(labels[x + 10 : x + 50].any())

    def test_values_that_have_no_argument(self):
        expression = "z.re < 0 ? NAN : abs(z - 0.5) < 0.1 ? 0.0 : INFINITY"
        colour = self.plot(expression, window=(-1, 2, -1, 1))
        self.assertEqual(
            [list(colour(x)) for x in (-0.5, 0.5, 1.5)], [[n] * 3 for n in (137, 0, 255)]
        )

    def test_refusals(self):
        self.write("plot.png", "precious")
        plot = ["plot", "-o", "plot.png"]
        self.refuses([*plot, "z +"], "^")
        self.refuses([*plot, "z * k"], "'k'")
        self.refuses([*plot, "z * k", "k=1,2"], "one number")
        self.refuses([*plot, "z", "z=1"], "plane", status=2)
        self.refuses(["plot", "z"], "-o", status=2)
        for window in (
            "0,1",
            "1,0,0,1",
            "0,inf,0,1",
            "nan,1,0,1",
            "1i,1,0,1",
            "x",
            "1,1.00000000000001,0,1",
        ):
            self.refuses([*plot, "z", "--window", window], "--window", status=2)
