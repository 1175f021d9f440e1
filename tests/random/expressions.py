"""Makes random expressions of a given type.

They may fault or round. Running the program shows where, and those nodes are then mended.
"""

import math

import tree
import values
from tree import binary, cast, constant, load, operation
from values import (
    BOOL,
    FLOAT,
    INT,
    INTEGERS,
    LONG,
    WORDS,
    combined,
    common,
    complex_of,
    converted,
    fitted,
    promoted,
    vector_of,
)

RULES = {}


def rule(weight, kinds):
    """Registers a way to make an expression. It gives None where it does not apply."""

    def register(function):
        for kind in kinds.split():
            RULES.setdefault(kind, []).append((weight, function))
        return function

    return register


NUMBERS = "integer real complex vector"
EVERYTHING = f"{NUMBERS} bool struct generic"


def expression(scope, type):
    if scope.depth <= 0:
        return leaf(scope, type)
    return scope.deeper().apply_any(RULES[type.kind], type)


def arithmetic_of(type):
    """The binary operators that give this type from two of its kind."""
    if type.kind not in NUMBERS.split() or (type.kind == "integer" and type not in WORDS):
        return []
    if type.scalar.kind == "integer":
        return [*values.RING, *values.BITWISE, *values.DIVIDING]
    return list(values.RING)


# ---- Places and leaves ----


def is_constant(node):
    return all(part.role != "place" for part in node.walk())


def descend(scope, node, accepts):
    """A random part of a place, of a type that it accepts."""

    def reaches(type):
        return accepts(type) or any(map(reaches, type.parts))

    if not reaches(node.type):
        return None
    while not accepts(node.type):
        if node.type.kind == "array":
            node = tree.element(node, index_below(scope, node.type.extent))
        else:
            parts = [k for k, part in enumerate(node.type.parts) if reaches(part)]
            node = tree.member(node, scope.pick(parts))
    return node


def place(scope, type, variables):
    holders = [variable for variable in variables if variable.type.holds(type)]
    if not holders:
        return None
    recent = max(scope.between(0, len(holders) - 1) for _ in range(2))
    return descend(scope, tree.named(holders[recent]), lambda found: found is type)


@rule(6, EVERYTHING)
def leaf(scope, type):
    found = place(scope.deeper(), type, scope.readable())
    if found and (type.kind in ("struct", "generic") or scope.chance(0.9)):
        return load(found)
    if type.kind == "struct":
        return operation(type, f"make_{type}(@)", lambda n: made(type, n), leaf(scope, INT))
    if type.kind != "generic" and scope.chance(0.3):
        return constant(type, scope.data(type))
    if type.parts:
        return construction(scope.but(depth=0), type)
    source = any_scalar(scope)
    if type.kind == "real" and source.type.kind != "real":
        source = binary(INT, "%", cast(INT, source), scope.literal(INT, 9))
    return cast(type, source)


@rule(3, "complex vector")
def construction(scope, type):
    parts = list(type.parts)
    if len(parts) > 2 and scope.chance(0.3):
        parts[:2] = [vector_of(type.scalar, 2)]
    operands = [expression(scope, part) for part in parts]
    form = f"{type}({', '.join('@' * len(parts))})"
    return operation(type, form, lambda *found: values.flattened(list(found)), *operands)


def any_scalar(scope):
    if not scope.readable():
        return small_leaf(scope)
    whole = tree.named(scope.pick(scope.readable()))
    return load(descend(scope.but(depth=0), whole, lambda type: not type.parts))


def made(struct, number):
    """What the function make_NAME gives: zeros, but for the first field, which is an int."""
    return [number, *values.zero(struct)[1:]]


def operand_beside(scope, type):
    """An expression of the type, or an untyped literal that takes it."""
    if scope.chance(0.3) and type is not BOOL:
        value = scope.scalar(type.scalar)
        if abs(value) <= LONG.highest:
            return scope.literal(type.scalar, value)
    return expression(scope, type)


# ---- Small integers: what indices, bounds and guards are made of ----


def small_leaf(scope):
    variables = [variable for variable in scope.readable() if variable.small]
    if not variables:
        return constant(INT, scope.between(0, 5))
    return load(tree.named(scope.pick(variables + variables[-2:])))


@rule(3, "integer")
def small_as(scope, type):
    node = small(scope)
    return node if node.type is type else cast(type, node)


def small(scope):
    if scope.depth <= 0 or scope.chance(0.3):
        return small_leaf(scope)
    return grown(scope.deeper(), small(scope.deeper()))


def grown(scope, a):
    """One more operation on a small integer."""
    type = promoted(a.type)
    if scope.chance(0.1):
        return cast(scope.pick(INTEGERS[:-1]), a)
    if scope.chance(0.1):
        name, function = scope.pick([("-", lambda x: -x), ("abs", abs), ("~", lambda x: ~x)])
        return operation(type, f"({name}(@))", lambda x: fitted(type, function(x)), a)
    if scope.chance(0.05):
        edge = scope.pick([type.lowest, type.highest, INT.highest]) + scope.between(-3, 3)
        return binary(type, scope.pick("+-"), a, constant(type, values.wrapped(type, edge)))
    if scope.chance(0.1):
        sides = [cast(LONG, a), small_as(scope, LONG)]
        return tree.conditional(guard(scope), *sides[:: scope.pick([1, -1])])
    name = scope.pick([*values.BINARY, *values.SHIFTS, *values.EXTREMES, "+", "+", "+", "-", "-"])
    b = small_leaf(scope) if name in values.DIVISIONS else small(scope)
    if name in values.SHIFTS or is_constant(b) or scope.chance(0.4):
        b = scope.literal(a.type, scope.pick([1, 1, 2, 2, 3, 4, 7, -2 if a.type.signed else 5]))
    type, a = common(a.type, b.type), a if a.type in WORDS else cast(INT, a)
    if name in ("-", "min", "max") and scope.chance(0.4):
        a, b = b, a
    return binary(type, name, a, b)


@rule(3, "bool")
def guard(scope, _=BOOL):
    shallow = scope.but(depth=min(scope.depth, 1))
    a = small(shallow)
    b = scope.literal(a.type, scope.between(0, 4)) if scope.chance(0.4) else small(shallow)
    return compared(scope.pick([*values.COMPARISONS, "<", "<", ">="]), a, b)


def index_below(scope, extent):
    is_fixed = isinstance(extent, int)
    index = small(scope.but(depth=min(scope.depth, 2)))
    if scope.depth > 0 and scope.chance(0.2):
        index = expression(scope.deeper(), scope.pick(INTEGERS[:-1]))
    if is_constant(index) or (is_fixed and scope.chance(0.3)):
        return constant(INT, scope.between(0, extent - 1) if is_fixed else 0)
    bare = small_leaf(scope)
    if scope.chance(0.3) and not is_constant(bare):
        step = scope.literal(bare.type, 1)
        return scope.pick([bare, bare, binary(promoted(bare.type), scope.pick("+-"), bare, step)])
    size = scope.literal(LONG, extent) if is_fixed else tree.fixed(load(tree.named(extent)))
    form, function = scope.pick(
        [
            ("mod(long(@), @)", lambda k, n: k % n),
            ("long(uint(@) % @)", lambda k, n: k % 2**32 % n),
            ("clamp(long(@), 0, @ - 1)", lambda k, n: min(max(k, 0), n - 1)),
        ]
    )
    return operation(LONG, form, function, index, size)


# ---- Any type ----


@rule(2, EVERYTHING)
def choice(scope, type):
    lazy = scope.but(is_uniform=False)
    return tree.conditional(condition(scope), expression(lazy, type), expression(lazy, type))


@rule(1, f"{NUMBERS} bool")
def nested_assignment(scope, type):
    target = place(scope, type, scope.writable())
    if not target:
        return None
    node = assignment(scope, target)
    node.form = f"({node.form})"
    return node


def assignment(scope, target):
    type = target.type
    names = arithmetic_of(type)
    if type in WORDS and scope.chance(0.2):
        sign, is_postfix = scope.pick("+-"), scope.chance(0.6)
        form = f"@{sign}{sign}" if is_postfix else f"{sign}{sign}@"
        return tree.update(form, lambda x: combined(type, sign, x, 1), target, gives_old=is_postfix)
    if type.kind == "integer" and not names and scope.chance(0.3):
        name, operand = scope.pick([*values.RING, *values.BITWISE]), expression(scope, INT)

        def narrowed(a, b):
            return values.checked(type, combined(INT, name, a, b))

        return tree.update(f"@ {name}= @", narrowed, target, operand)
    if not names or scope.chance(0.5):
        return tree.assign(target, implicitly(scope, type))
    name = scope.pick([*names, "+", *(values.SHIFTS if type in WORDS else [])])
    operand = right_operand(scope, name, type)
    return tree.update(f"@ {name}= @", lambda a, b: combined(type, name, a, b), target, operand)


def implicitly(scope, type):
    """Something for a destination of this type, which may have to convert it."""
    if type.kind == "integer" and scope.chance(0.2):
        return narrowed_once_run(type, small(scope))
    if type.kind in ("real", "complex") and scope.chance(0.15):
        source = scope.pick([small_leaf(scope), expression(scope, FLOAT)])
        return operation(type, "@", lambda x: converted(type, x), source)
    return expression(scope, type)


def narrowed_once_run(type, source):
    """A cast until a value has fitted. In dead code, one that evidently does not is an error."""

    def convert(whole):
        values.checked(type, whole)
        node.form = "@"
        return whole

    node = operation(type, f"{type}(@)", convert, source)
    return node


@rule(4, EVERYTHING)
def call(scope, type):
    functions = [
        function
        for function in scope.program.functions
        if function.type and (type in INTEGERS if function.generic else function.type is type)
    ]
    return (
        None
        if scope.wants_uniform or not functions
        else call_of(scope, scope.pick(functions), type)
    )


def call_of(scope, function, type):
    if function.is_collective and not scope.is_uniform:
        return None
    bound = type or scope.pick(INTEGERS)
    arguments = []
    for parameter in function.parameters:
        wanted = bound if parameter.type is function.generic else parameter.type
        variables = scope.writable() if parameter.writable else scope.readable()
        if wanted.kind == "array":
            arguments.append(array_argument(scope, wanted, variables))
        elif parameter in function.references:
            arguments.append(place(scope, wanted, variables))
        else:
            arguments.append(expression(scope.but(wants_uniform=parameter.uniform), wanted))
    return tree.call(function, arguments, type, bound) if all(arguments) else None


def array_argument(scope, wanted, variables):
    def accepts(type):
        return type.kind == "array" and type.parts == wanted.parts

    found = [descend(scope, tree.named(variable), accepts) for variable in variables]
    return scope.pick(list(filter(None, found)) or [None])


@rule(12, NUMBERS)
def arithmetic(scope, type):
    names = arithmetic_of(type)
    if not names:
        return cast(type, expression(scope, scope.pick(WORDS)))
    if type.kind != "complex":
        names += values.EXTREMES
    name = scope.pick([*names, *values.RING, *(values.ROUNDED_DIVISIONS if type in WORDS else [])])
    left = right = type
    if not name[0].isalpha() and scope.chance(0.3):
        left, right = scope.pick(mixed_operands(type))
    a, b = expression(scope, left), right_operand(scope, name, right)
    if b.role == "fixed" and left is not type:
        a = expression(scope, type)
    if name in values.RING and scope.chance(0.3):
        a, b = b, a
    return binary(type, name, a, b)


def mixed_operands(type):
    if type.kind == "integer":
        return [(a, b) for a in INTEGERS for b in INTEGERS if common(a, b) is type]
    lesser = FLOAT if type.kind == "real" else type.scalar
    return [(type, lesser), (lesser, type)]


def right_operand(scope, name, type):
    operand = operand_beside(scope, type)
    # Anything but a load from outside a table might be an evident zero, even in dead code.
    is_load = operand.form == "@" and not str(operand).startswith("TABLE")
    if name not in values.DIVISIONS or (is_load and scope.chance(0.5)):
        return operand
    if is_constant(operand) or type.scalar not in WORDS:
        return scope.literal(
            type.scalar, scope.pick([1, 2, 3, 8, 10, -1 if type.scalar.signed else 7])
        )
    return binary(type, "|", operand, scope.literal(type.scalar, 1))


@rule(2, NUMBERS)
def unary(scope, type):
    if not arithmetic_of(type):
        return None
    options = [("(-@)", lambda x: combined(type, "-", 0, x))]
    options += [("(@ ** 2)", lambda x: combined(type, "*", x, x))] * (type.kind != "vector")
    if type.kind == "complex":
        options += [("conj(@)", lambda z: [z[0], -z[1]]), ("(@ * 1i)", lambda z: [-z[1], z[0]])]
    else:
        options += [("abs(@)", lambda x: combined(type, "max", x, combined(type, "-", 0, x)))]
        options = options[
            : -1 if type.scalar.kind == "integer" and not type.scalar.signed else None
        ]
    if type.kind == "integer":
        options += [("(~@)", lambda x: fitted(type, ~x))]
    if type.kind == "real":
        options += [
            ("(@ / 2)", lambda x: fitted(type, x / 2)),
            ("rint(@)", lambda x: round(x) + 0.0),
        ]
        for function in (math.floor, math.ceil, math.trunc):
            options += [(f"{function.__name__}(@)", lambda x, f=function: float(f(x)))]
    return operation(type, *scope.pick(options), expression(scope, type))


@rule(4, "integer bool generic")
def conversion_to_whole(scope, type):
    sources = [*INTEGERS, BOOL, *scope.program.reals * 2]
    sources += [v.type for v in scope.readable() if v.type.kind == "generic"] * 3
    return cast(type, expression(scope, scope.pick(sources)))


@rule(4, "generic")
def generic_arithmetic(scope, type):
    name = scope.pick([*values.RING, *values.BITWISE])
    node = binary(type, name, expression(scope, type), expression(scope, type))
    node.form = f"{type}{node.form}"
    return node


# ---- Truth ----


def condition(scope):
    return expression(scope, scope.pick([BOOL] * 8 + [INT, LONG]))


def compared(name, a, b):
    node = operation(BOOL, f"(@ {name} @)", lambda x, y: int(values.COMPARISONS[name](x, y)), a, b)
    node.stand_ins = ()
    return node


@rule(10, "bool")
def comparison(scope, _):
    real = scope.pick(scope.program.reals)
    type = scope.pick([*INTEGERS, real, real, complex_of(real)])
    name = scope.pick(["==", "!="] if type.kind == "complex" else values.COMPARISONS)
    a = expression(scope, type)
    if type.kind == "complex":
        return compared(name, a, expression(scope, type))
    if type.kind == "integer" and scope.chance(0.5):
        return compared(name, a, expression(scope, scope.pick(INTEGERS)))
    return compared(name, a, operand_beside(scope, type))


@rule(6, "bool")
def connective(scope, _):
    if scope.chance(0.25):
        return operation(BOOL, "(!@)", lambda x: int(not x), condition(scope))
    first, second = condition(scope), condition(scope.but(is_uniform=False))
    return tree.logical(scope.pick(["&&", "||"]), first, second)
