/* The checker's own parts. It gives each expression a type and builds its IR, in one walk. */
#ifndef KDSL_CHECK_H
#define KDSL_CHECK_H

#include "front/front.h"
#include "ir/build.h"

/* ---- What an expression stands for ---- */

typedef struct {
    int64_t numerator, denominator; /* in lowest terms; a denominator of 0 is no fraction */
} Fraction;

/* An array, or some of its axes after the first were indexed. */
typedef struct {
    Instr *base, *offset;
    Instr *in_range; /* whether every index so far passed its check */
    Instr **extents;
} View;

typedef struct Pending Pending;

typedef struct {
    const Type *type; /* for an untyped one, what it becomes if nothing else decides */
    Span span;
    Instr *value;     /* null until a place is read */
    Instr *reference; /* for a place */
    const View *view; /* for an array */
    const Pending *pending;
    const char *name; /* of the variable that a place or an array is in */
    Fraction fraction;
    uint8_t lanes[4], lane_count; /* for a swizzle of a place */
    bool is_read_only, is_untyped;
    bool is_quotient; /* of integers, so that it must not silently become a real */
} Operand;

/* An operation that waits to learn its type from what it meets. Its operands have been read. */
struct Pending {
    Operand (*finish)(Checker *checker, const Pending *pending, const Type *type);
    Span span;
    Operator op;
    const char *name;
    bool sees_private;
    Instr *branch;
    Operand *operands;
    size_t count;
};

/* ---- Names ---- */

typedef enum {
    SYMBOL_VALUE,
    SYMBOL_TYPE,
    SYMBOL_FUNCTION,
    SYMBOL_REDUCTION,
    SYMBOL_FOREIGN /* from a C header, with no meaning here; its operand's name says why */
} SymbolKind;

typedef struct Symbol Symbol;
struct Symbol {
    SymbolKind kind;
    enum { RESOLVED, UNRESOLVED, RESOLVING } state; /* file scope is resolved on first use */
    const char *name;
    Span span;
    Operand operand; /* of a type, just the type */
    Node *node;      /* a function, a declarator, or a struct or enum definition */
    Node *declaration;
    Symbol *next;  /* another overload, or the local that this one hides */
    Symbol *older; /* the local declared before it */
    unsigned frame, level;
    unsigned reduction; /* its place among the kernel's */
    bool is_private;    /* to the library */
};

/* The function, kernel or file-scope declaration being checked. */
typedef struct Frame {
    struct Frame *outer;
    Builder outer_builder;
    unsigned serial, level;
    Symbol *newest;
    Block scratch;
    Function *function;
    Kernel *kernel;
    Instr *items, *break_target, *continue_target;
    bool is_library, is_file_scope;
    bool needs_constant; /* so calls are worth evaluating at length */
    bool in_extent;      /* integers are long, and the host does the checking */
    bool is_dead; /* the code never runs with these values, so evident faults are no errors */
} Frame;

struct Checker {
    Context *context;
    Arena *arena;
    Builder builder;
    Frame *frame;
    unsigned frame_count, depth;
    Map users, library, locals; /* symbols by name */
    LIST(Symbol *) user_symbols, library_symbols;
    Map unparsed; /* the library's declarations, by name */
    LIST(void **) unparsed_slots;
    Map definitions; /* the types of file-scope structs and enums, by node */
    Map instances, kernel_nodes, kernel_instances, imports, described_types;
    LIST(Node *) kernels;
    LIST(KernelOutline) outlines;
    LIST(ProgramFile) files;
};

#define FAIL(checker, span, ...) (error_at((checker)->context, span, __VA_ARGS__), failure())

static inline Operand failure(void) {
    return (Operand){.type = TYPE(ERROR)};
}

static inline bool failed(Operand operand) {
    return operand.type == TYPE(ERROR);
}

static inline Operand operand_of(Instr *value, Span span) {
    return value ? (Operand){.type = value->type, .span = span, .value = value} : failure();
}

static inline bool is_known(Operand operand) {
    return operand.value && is_constant(operand.value);
}

static inline Instr *long_constant(Checker *checker, int64_t value) {
    return constant_integer(checker->context, TYPE(LONG), value);
}

/* scope.c */
void enter_frame(Checker *checker, Frame *frame, Span span);
void leave_frame(Checker *checker);
void open_scope(Checker *checker);
void close_scope(Checker *checker);
void spend(Checker *checker, size_t operations, Span span); /* against MAX_OPERATIONS */
void descend(Checker *checker, Span span);                  /* undone by checker->depth-- */
Symbol *declare_local(Checker *checker, SymbolKind kind, const char *name, Span span,
                      Operand operand);
Symbol *declare_global(Checker *checker, Symbol model);
Symbol *find_local(Checker *checker, const char *name);
Symbol *find_symbol(Checker *checker, const char *name); /* resolved */
void report_unknown(Checker *checker, Span span, const char *what, const char *name);

/* What is checked between these is thrown away. */
typedef struct {
    Block *outer;
    bool was_dead;
} Discarded;
Discarded start_discarding(Checker *checker);
void stop_discarding(Checker *checker, Discarded discarded);

/* library.c */
void index_library(Checker *checker);
Symbol *library_symbol(Checker *checker, const char *name);
void load_whole_library(Checker *checker);

/* module.c, header.c */
Node *parse_text(Checker *checker, const char *name, const char *text, ParseGoal goal);
void load_declarations(Checker *checker, Node *declarations, unsigned depth);
void check_program(Checker *checker);
void import_header(Checker *checker, const char *path, Span span);

/* types.c */
const Type *check_type(Checker *checker, Node *node);
const Type *type_named(Checker *checker, const char *name); /* null if it is no type */
const Type *check_extents(Checker *checker, const Type *element, const Node *declarator);
const Type *check_definition(Checker *checker, Node *node, const char *alias);
const char *tag_name(Checker *checker, const Node *node);

/* declaration.c */
void resolve_global(Checker *checker, Symbol *symbol);
void check_declaration(Checker *checker, Node *declaration);
Operand check_initialiser(Checker *checker, Node *node, const Type *type);
Instr *new_variable(Checker *checker, const char *name, const Type *type, Instr *value);

/* literal.c */
Operand check_number(Checker *checker, Span span);
Operand check_character(Checker *checker, Span span);
const char *check_string(Checker *checker, Span span);
Operand untyped_integer(Checker *checker, Wide value, Span span);
Fraction fraction_of(Operand operand);
Fraction fraction_result(Operator op, Fraction a, Fraction b);

/* convert.c */
Operand defer(Checker *checker, Pending pending, const Type *type);
Operand untyped_result(Checker *checker, Pending pending, const Type *type); /* now, if constant */
const Type *precision_of(const Operand *operands, size_t count); /* null if none is typed */
const Type *with_precision(const Type *type, const Type *precision);
const Type *default_type(Operand operand);
const Type *promoted(const Type *type);
const Type *common_integer(Operand a, Operand b); /* null for ulong with a signed type */
int conversion_cost(Operand operand, const Type *type, const Type *precision); /* -1: none */
Operand convert(Checker *checker, Operand operand, const Type *type);
Operand settled(Checker *checker, Operand operand);
Operand cast(Checker *checker, Operand operand, const Type *type);
Operand construct(Checker *checker, const Type *type, Node *arguments, Span span);

/* condition.c */
Instr *check_condition(Checker *checker, Node *node); /* never null */
Instr *as_condition(Checker *checker, Operand operand);

/* Whether `condition` held. If it evidently does not, that is an error. */
Instr *require(Checker *checker, Instr *condition, Instr *value, Instr *bound, Span span,
               const char *message);
Instr *require_extent(Checker *checker, const char *name, Instr *given, Instr *wanted, Span span);

/* place.c */
Operand place_of(Checker *checker, Instr *reference, const char *name, Span span);
Operand array_operand(Checker *checker, const Type *element, uint32_t rank, View view);
Instr *first_element(Checker *checker, const View *view);
Operand read_operand(Checker *checker, Operand operand); /* an array stays as it is */
Operand part_of(Checker *checker, Operand operand, unsigned index);
Operand select_part(Checker *checker, Operand whole, unsigned index, Span span);
Operand check_index(Checker *checker, Node *node);
Operand check_member(Checker *checker, Node *node);

/* assignment.c */
Operand check_assignment(Checker *checker, Node *node);
Operand check_increment(Checker *checker, Node *node);
Operand assign(Checker *checker, Operand place, Operand value);
void report_reduction_misuse(Checker *checker, const Symbol *symbol, Span span);

/* expression.c */
Operand check_expression(Checker *checker, Node *node);
Operand as_value(Checker *checker, Operand operand); /* read, and neither void nor an array */
Operand check_value(Checker *checker, Node *node);
bool check_constant_integer(Checker *checker, Node *node, const char *what, int64_t *value);
Operand apply_written(Checker *checker, const Node *node, Operand a, Operand b);

/* operator.c, integer.c, power.c */
Operand apply_unary(Checker *checker, Operator op, Operand operand, Span span);
Operand apply_binary(Checker *checker, Operator op, Operand a, Operand b, Span span);
Operand refuse_operands(Checker *checker, Operator op, Operand a, Operand b, Span span);
Op op_for(Operator op);
Operand apply_to_integers(Checker *checker, Operator op, Operand a, Operand b, Span span);
Instr *divide_integers(Checker *checker, Op op, Instr *a, Instr *b, Span span);
Operand raise_integer(Checker *checker, Operand base, Operand exponent, Span span);
Operand raise_inexact(Checker *checker, Operand base, Operand exponent, Span span);

/* ---- Functions ---- */

typedef struct {
    const Type *type; /* for a type parameter */
    int64_t value;    /* for a constant one */
} TemplateArgument;

/* A function as written, with its template arguments. */
typedef struct {
    Node *node;
    TemplateArgument arguments[MAX_TEMPLATE_PARAMETERS];
} Callee;

/* A parameter's type, without its extents. */
typedef struct {
    const Type *type;
    const Type *fixed; /* an array type named by a typedef, which gives the last axes */
    uint32_t rank;
    bool is_reference, is_const;
    Instr *extents[KDSL_MAX_RANK]; /* once it is declared */
} Formal;

typedef struct {
    Function *function;
    Formal *formals;
    bool is_being_checked;
    unsigned
        failed_call; /* the call_number in which it had errors; a later call reports them too */
} Instance;

/* template.c */
unsigned class_of(const Node *template_parameter); /* its kinds; 0 for a constant */
bool validate_templates(Checker *checker, const Node *function);
void bind_templates(Checker *checker, const Callee *callee);
const char *instance_name(Checker *checker, const Callee *callee);

/* Fills in the arguments that are not set, from `given` (null type: nothing known). Gives the
 * template parameter that it cannot find, or null. */
const Node *deduce(Callee *callee, unsigned already_set, const Operand *given,
                   const Type *precision);

/* A bit for each axis of the parameter whose length can fix a template constant. */
uint32_t deducing_axes(const Node *function, const Node *parameter);

/* These step through every combination of types. */
void first_instance(Callee *callee);
bool next_instance(Callee *callee);
bool has_constant_parameter(const Node *function);

/* parameter.c, function.c. Without `spaces`, references are to global memory. */
Formal formal_of(Checker *checker, Node *parameter);
Formal *declare_parameters(Checker *checker, Node *node, const Space *spaces);
void make_parameters_assignable(Checker *checker, Node *node);
Instr *check_launch_value(Checker *checker, Node *node);
Text instance_key(Checker *checker, const Callee *callee);
Instance *instantiate(Checker *checker, const Callee *callee, const Space *spaces, Span site);

/* overload.c, call.c, primitive.c, format.c */
typedef struct {
    Callee callee;
    const Node *rival; /* another that fits as well */
    Formal *formals;
    const Type *result;
    bool gives_precision; /* to an integer or untyped argument, or to its result alone */
    int cost;
} Match;

typedef struct {
    const char *name;
    Operand *arguments;
    size_t count;
    Span span;
    const Type *precision; /* for untyped arguments that meet nothing */
    bool sees_private;
} Call;

/* The best of the overloads from `first` on; its node is null if none fits. */
Match best_match(Checker *checker, const Symbol *first, const Call *call);
void check_distinct(Checker *checker, const Symbol *overload);
void report_no_match(Checker *checker, const Call *call, const Symbol *users);
Operand check_call(Checker *checker, Node *node);
Operand call_function(Checker *checker, Call call);
Operand call_library(Checker *checker, Call call);
Operand call_instance(Checker *checker, const Callee *callee, Instr **arguments, Call call);
Operand call_primitive(Checker *checker, const Match *match, Instr **arguments, Call call);
Operand check_printf(Checker *checker, Node *node);

/* statement.c, kernel.c */
void check_statements(Checker *checker, Node *first);
Kernel *check_kernel(Checker *checker, const Callee *callee, bool is_trial);

#endif
