"""What probes are fed, and where they stand: shapes from which a prover can find a tight bound."""

import expressions
import statements
import tree
from tree import binary, cast, load, named
from values import CHAR, COMPARISONS, DIVISIONS, INT, LONG, UCHAR, UINT


def varying(scope, subject, steps):
    """A few operations on a variable."""
    node = load(named(subject))
    for _ in range(steps):
        node = expressions.grown(scope.but(depth=0), node)
    return node


def plain(scope, subject, probe):
    return probe(varying(scope, subject, scope.pick([0, 1, 1, 1, 2, 2, 3])))


def offset(scope, subject):
    """A function that gives the same sum each time, whose sign often changes between items."""
    by = scope.between(-3, 1)
    return lambda: binary(LONG, "+", cast(LONG, load(named(subject))), scope.literal(LONG, by))


def related(scope, subject, probe):
    """One variable on both sides of a difference, which intervals alone cannot bound."""
    value, by = offset(scope, subject), scope.pick([2, 3, 4, -3])
    name = scope.pick([*DIVISIONS, "min", "max", "&"])
    part = binary(LONG, name, value(), scope.literal(LONG, by))
    if name.endswith(("/", "div")):
        part = binary(LONG, "*", part, scope.literal(LONG, by))
    return probe(binary(LONG, "-", value(), part))


def signed(scope, subject, probe):
    """An operation that is simpler on what is not negative, on what nearly is not."""
    value = offset(scope, subject)()
    if scope.chance(0.3):
        return probe(tree.operation(LONG, "abs(@)", abs, value))
    other = expressions.small_as(scope.but(depth=0), LONG)
    if expressions.is_constant(other) or scope.chance(0.5):
        other = scope.literal(LONG, scope.pick([2, 3, 5, -3]))
    return probe(binary(LONG, scope.pick([*DIVISIONS, "*", "*", "&", "|"]), value, other))


def wrapped(scope, subject, types):
    """A conversion that wraps for some items only."""
    type = scope.pick(types)
    edge = scope.pick([type.lowest - 2, type.highest - 2])
    return cast(
        type, binary(LONG, "+", cast(LONG, load(named(subject))), scope.literal(LONG, edge))
    )


def wrapping(scope, subject, probe):
    return probe(wrapped(scope, subject, [CHAR, UCHAR, CHAR, UCHAR, INT, UINT]))


def guarded(outer, subject, probe):
    """On one side of a test of a variable, or after a jump that the test decides."""
    scope = outer.divergent().inner(depth=1)
    value = varying(scope, subject, scope.between(0, 1))
    subject = tree.Variable(scope.unique_name("at"), value.type, small=True)

    def comparison():
        sides = [varying(scope, subject, scope.chance(0.3)), expressions.small(scope)]
        if scope.chance(0.15):
            sides[0] = wrapped(scope, subject, [CHAR, UCHAR, INT, UINT])
        relation = scope.pick([*COMPARISONS, "!="])
        if scope.chance(0.5):
            number = 0 if relation == "!=" else scope.between(0, 5)
            sides[1] = scope.literal(sides[0].type, number)
        return expressions.compared(relation, *sides[:: scope.pick([1, -1])])

    test = comparison()
    if scope.chance(0.4):
        test = tree.logical(scope.pick(["&&", "||"]), test, comparison())
    made = probe(varying(scope, subject, scope.chance(0.4)))
    if scope.chance(0.25):
        leave = tree.branch(test, tree.block([tree.jump("break")]))
        never = tree.fixed(tree.constant(INT, 0))
        made = tree.loop("do @while (@);\n", {"body": tree.block([leave, made]), "test": never})
    else:
        made = tree.branch(test, *[tree.block([]), tree.block([made])][scope.between(0, 1) :])
    return tree.sequence([tree.declaration(subject, value), made])


def looped(outer, _, probe):
    """Of a loop's counter, which the body may move once."""

    def body(scope):
        counter = scope.variables[-1]
        made = [probe(varying(scope, counter, scope.chance(0.3)))]
        if scope.chance(0.2):
            made.append(moved_once(scope, counter, turns))
        return tree.block(made)

    turns = tree.Variable(outer.unique_name("turns"), INT)
    loop = statements.counted_loop(outer.divergent().but(nesting=1), body)
    return tree.sequence([tree.declaration(turns), loop])


def astray(outer, _, probe):
    """Of a counter that is added to and yet falls: it wraps, or its stride is negative."""
    scope = outer.divergent()
    counter, by = (tree.Variable(scope.unique_name(stem), INT) for stem in ("k", "by"))
    first = scope.pick([INT.highest - 1, scope.between(0, 5)])
    unknown = expressions.small_as(scope.but(depth=0), INT)
    stride = binary(INT, "|", unknown, scope.literal(INT, -2))  # -2 or -1
    last = first - 4
    if first > 5:
        stride, last = tree.constant(INT, 1), INT.lowest + 2
    ends = [tree.constant(INT, end) for end in (first, last)]
    parts = statements.counter_parts(counter, ends[0], "!=", ends[1], "+", load(named(by)))
    parts["body"] = tree.block([probe(load(named(counter)))])
    return tree.sequence([tree.declaration(by, stride), tree.loop("for (@; @; @) @", parts)])


def moved_once(scope, counter, turns):
    is_first = expressions.compared("==", statements.counting(turns), scope.literal(INT, 0))
    name = scope.pick("+-")
    moved = binary(counter.type, name, load(named(counter)), scope.literal(counter.type, 4))
    return tree.branch(is_first, tree.block([tree.effect(tree.assign(named(counter), moved))]))


RULES = [
    (6, plain),
    (7, guarded),
    (3, looped),
    (2, related),
    (2, signed),
    (1, wrapping),
    (1, astray),
]
