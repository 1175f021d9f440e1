"""Source files as people really save them."""

from harness import CommandTest

PROGRAM = """// Größe
import "größe/maß.h";
import "größe/ω.kdsl";
kernel fill(float y[N]) over (i < N) {
    #pragma unroll
    for (int k = 0; k < 2; k++) y[i] += ω;
}
"""
MISTAKE = "// one\nfloat f(float ω) {\n    return ω + Δ;\n}\n"
FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "no final newline": str.rstrip,
    "tabs": lambda text: text.replace("    ", "\t"),
}


class Files(CommandTest):
    def emit(self, form):
        self.write("à l'écart/größe/maß.h", form("/* ü */\n#define N 3\n"))
        self.write("à l'écart/größe/ω.kdsl", form("// ü\nconst float ω = 0.5;\n"))
        return self.kdsl(
            "compile", self.write("à l'écart/程序.kdsl", form(PROGRAM)), "--target=cuda"
        )

    def test_each_form_gives_the_same_source(self):
        plain = self.emit(str)
        self.assertIn("fill", plain)
        for name, form in FORMS.items():
            with self.subTest(name):
                self.assertEqual(self.emit(form), plain)

    def test_each_form_gives_the_same_line(self):
        for name, form in FORMS.items():
            column = 13 if name == "tabs" else 16
            path = self.write("ω.kdsl", form(MISTAKE))
            excerpt = "    3 |     return ω + Δ;\n      |                ^\n"
            with self.subTest(name):
                self.refuses(
                    ["check", path], f"ω.kdsl:3:{column}: error: unknown name 'Δ'", excerpt
                )

    def test_other_encodings_are_named(self):
        for encoding in ("utf-16", "utf-16-le", "latin-1"):
            path = self.write("old.kdsl", "const float größe = 1;\n".encode(encoding))
            with self.subTest(encoding):
                self.refuses(["check", path], "old.kdsl:1:", "UTF-8")

    def test_a_comment_may_hold_anything_but_must_end(self):
        self.kdsl("check", self.write("old.kdsl", "// größe\nkernel k() {}\n".encode("latin-1")))
        self.refuses(
            ["check", self.write("open.kdsl", "\n/* open")], "open.kdsl:2:1:", "never ends"
        )

    def test_a_file_cut_short_anywhere(self):
        text = 'kernel k(float y[n]) over (i < n) { if (i) printf("%g", y[i] ** 2.5e1); }'
        paths = [self.write(f"cut{size}.kdsl", text[:size]) for size in range(1, len(text))]
        self.refuses(["check", *paths], *(f"{path}:1:" for path in paths))

    def test_a_header_that_does_not_parse(self):
        self.write("broken.h", "#define N 3\n\nstruct Step { float dt };\nint 4;\n")
        self.refuses(["check", self.write("k.kdsl", 'import "broken.h";')], "broken.h:4:")

    def test_a_file_that_imports_itself_by_another_path(self):
        path = self.write("folder/k.kdsl", '\nimport "../folder/k.kdsl";')
        self.refuses(["check", path], "k.kdsl:2:8:", "cycle")
