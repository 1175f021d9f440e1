/* The verifier accepts a sound function, and names each way in which one can be broken. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "ir/build.h"

/* float f(float x, int k) { if (k < 0) { x * x; } return x + x; } */
typedef struct {
    Arena arena;
    Context context;
    Function function;
    Instr *k, *branch, *square, *sum;
} Subject;

static void make(Subject *subject) {
    *subject = (Subject){.function = {.name = "f", .instance = "", .result = TYPE(FLOAT)}};
    Context *context = &subject->context;
    *context = (Context){.arena = &subject->arena, .diagnostics.arena = &subject->arena};
    Builder builder = {.context = context, .block = &subject->function.body};
    Instr *x = parameter_new(context, &subject->function, "x", TYPE(FLOAT), SPACE_NONE, 0);
    subject->k = parameter_new(context, &subject->function, "k", TYPE(INT), SPACE_NONE, 0);

    subject->branch =
        BUILD(&builder, IF, BUILD(&builder, LESS, subject->k, constant_zero(context, TYPE(INT))));
    Block *outer = builder_enter(&builder, &subject->branch->blocks[THEN]);
    subject->square = BUILD(&builder, MULTIPLY, x, x);
    builder_leave(&builder, outer);
    subject->sum = BUILD(&builder, ADD, x, x);
    BUILD(&builder, RETURN, subject->sum);
}

static void expect(Subject *subject, const char *complaint) {
    jmp_buf escape;
    subject->arena.escape = &escape;
    if (!setjmp(escape)) verify_function(&subject->context, &subject->function, "test");
    const char *said = text_string(&subject->context.diagnostics);
    if (complaint)
        assert_non_null(strstr(said, complaint));
    else
        assert_string_equal(said, "");
    arena_free(&subject->arena);
}

static void accepts_a_sound_function(void **state) {
    make(*state);
    expect(*state, NULL);
}

static void refuses_mixed_types(void **state) {
    Subject *subject = *state;
    make(subject);
    subject->sum->operands[1] = subject->k;
    expect(subject, "'add' in 'f' has operands of the wrong type");
}

static void refuses_a_value_from_a_closed_block(void **state) {
    Subject *subject = *state;
    make(subject);
    subject->sum->operands[1] = subject->square;
    expect(subject, "'add' in 'f' uses a value that is out of scope");
}

static void refuses_a_value_before_its_definition(void **state) {
    Subject *subject = *state;
    make(subject);
    subject->square->operands[1] = subject->sum;
    expect(subject, "'multiply' in 'f' uses a value that is out of scope");
}

static void refuses_a_jump_from_outside_its_target(void **state) {
    Subject *subject = *state;
    make(subject);
    Instr *jump = instr_new(
        &subject->context, &(Instr){.op = OP_BREAK, .type = TYPE(VOID), .target = subject->branch});
    block_insert(&subject->function.body, subject->sum, jump);
    expect(subject, "'break' in 'f' is outside its target");
}

int main(void) {
    static Subject subject;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(accepts_a_sound_function, &subject),
        cmocka_unit_test_prestate(refuses_mixed_types, &subject),
        cmocka_unit_test_prestate(refuses_a_value_from_a_closed_block, &subject),
        cmocka_unit_test_prestate(refuses_a_value_before_its_definition, &subject),
        cmocka_unit_test_prestate(refuses_a_jump_from_outside_its_target, &subject),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
