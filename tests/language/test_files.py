"""Source files as people really save them, and programs at and past the limits."""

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


def kernel_of(body):
    return f"kernel k(float x, int n, float y[1]) {{\n{body}\n}}\n"


class Limits(CommandTest):
    def translate(self, text):
        return ["compile", self.write("big.kdsl", text), "--target=opencl", "-o", "big.cl"]

    def test_large_programs_translate(self):
        table = ", ".join(map(str, range(50_000)))
        for name, text in {
            "a long sum": kernel_of("y[0] = x" + " + x*x" * 10_000 + ";"),
            "many statements": kernel_of("if (n-- > 0) x = x*x + 1;\n" * 5_000 + "y[0] = x;"),
            "deep brackets": kernel_of("y[0] = " + "(x + " * 100 + "x" + ")" * 100 + ";"),
            "deep blocks": kernel_of("if (n-- > 0) {" * 60 + "y[0] = x;" + "}" * 60),
            "a long table": f"const float T[] = {{{table}}};\n" + kernel_of("y[0] = T[n];"),
        }.items():
            with self.subTest(name):
                self.kdsl(*self.translate(text))

    def test_calls_that_double_at_each_level(self):
        levels = [f"float f{k + 1}(float x) {{ return f{k}(f{k}(x)); }}\n" for k in range(40)]
        text = "float f0(float x) { return x*x + 1; }\n" + "".join(levels)
        self.kdsl(*self.translate(text + kernel_of("y[0] = f40(x);")))

    def test_past_a_limit(self):
        for level in range(70):
            self.write(f"level{level}.kdsl", f'import "level{level + 1}.kdsl";')
        calls = [f"int f{k}(int x) {{ return f{k + 1}(x); }}\n" for k in range(5_000)]
        for name, text in {
            "brackets": kernel_of("y[0] = " + "(" * 100_000 + "x" + ")" * 100_000 + ";"),
            "blocks": kernel_of("{" * 100_000 + "}" * 100_000),
            "signs": kernel_of("y[0] = " + "- " * 100_000 + "x;"),
            "powers": kernel_of("y[0] = x" + " ** x" * 100_000 + ";"),
            "calls": "".join(calls) + "int f5000(int x) { return x; }",
            "imports": 'import "level0.kdsl";',
            "size": " " * (17 << 20),
            "an array": kernel_of("float a[1 << 20][1 << 20];"),
            "a constant": "int spin(int x) { while (x) x |= 1; return x; } const int N = spin(1);",
        }.items():
            with self.subTest(name):
                self.refuses(self.translate(text), "limit")
