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
    return probe(binary(LONG, scope.pick([*DIVISIONS, "*", "&", "|"]), value, other))


def guarded(outer, subject, probe):
    """On one side of a test of a variable, or after a jump that the test decides."""
    scope = outer.divergent().inner(depth=1)
    value = varying(scope, subject, scope.between(0, 1))
    subject = tree.Variable(scope.unique_name("at"), value.type, small=True)

    def comparison():
        sides = [varying(scope, subject, scope.chance(0.3)), expressions.small(scope)]
        if scope.chance(0.15):
            sides[0] = cast(scope.pick([CHAR, UCHAR, INT, UINT]), sides[0])
        if scope.chance(0.4):
            sides[1] = scope.literal(sides[0].type, scope.pick([0, 0, 1, 2, 3, 4, 5]))
        relation = scope.pick([*COMPARISONS, "!="])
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


def moved_once(scope, counter, turns):
    is_first = expressions.compared("==", statements.counting(turns), scope.literal(INT, 0))
    name = scope.pick("+-")
    moved = binary(counter.type, name, load(named(counter)), scope.literal(counter.type, 4))
    return tree.branch(is_first, tree.block([tree.effect(tree.assign(named(counter), moved))]))


RULES = [(6, plain), (7, guarded), (3, looped), (2, related), (2, signed)]
