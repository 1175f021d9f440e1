"""Statements as real kernels have them, which the passes for CPUs look for and chance seldom makes.

Each rule takes the case, and then the scope.
"""

import expressions
import statements
import tree
import values
from tree import Variable, binary, cast, load, named
from values import BOOL, INT, LONG

MOST_REACH = 8


def flat(indices, extents):
    """The row-major number of a position. An extent is a variable or a number."""
    node = load(named(indices[0]))
    for index, extent in zip(indices[1:], extents[1:], strict=True):
        size = load(named(extent)) if isinstance(extent, Variable) else tree.constant(LONG, extent)
        node = binary(LONG, "+", binary(LONG, "*", node, size), load(named(index)))
    return node


# ---- Reading along an array ----


def reader(case, scope):
    """Gives a function that reads the case's line, this far on from the item's own place."""
    order, stride = scope.pick([1, 1, -1]), scope.pick([1, case.stride, case.stride])
    axes = slice(scope.between(0, len(case.indices) - 1) * scope.chance(0.3), None)

    def read(*distances):
        index = flat(case.indices[axes][::order], case.ranges[axes][::order])
        index = binary(LONG, "*", index, scope.literal(LONG, stride))
        for distance in distances:
            index = binary(LONG, "+", index, distance)
        return load(tree.element(named(case.line), index))

    return read


def neighbours(case, scope):
    read, first = reader(case, scope), scope.between(0, 2)
    pair = [read(scope.literal(LONG, first + k)) for k in (0, 1)]
    variable = Variable(scope.unique_name("step"), pair[0].type, writable=True)
    scope.variables.append(variable)
    return tree.declaration(variable, binary(variable.type, "-", *pair))


def gathering_loop(case, scope):
    total = Variable(scope.unique_name("sum"), case.line.type.parts[0], writable=True)
    counter = Variable(scope.unique_name("k"), scope.pick([INT, LONG]))
    end = load(named(case.width))
    if scope.chance(0.3):
        end = tree.constant(INT, scope.between(2, MOST_REACH))

    def fold(old, new):
        return values.combined(total.type, "-", new, old)

    term = reader(case, scope)(load(named(counter)))
    body = tree.effect(tree.update(f"@ = -{total} + @", fold, named(total), term))
    loop = rising(scope, counter, tree.constant(counter.type, 0), end, 1, tree.block([body]))
    scope.variables.append(total)
    return tree.sequence([tree.declaration(total), loop])


def rising(scope, counter, first, end, stride, body):
    parts = statements.counter_parts(counter, first, "<", end, "+", scope.literal(INT, stride))
    return tree.loop("for (@; @; @) @", parts | {"body": body})


# ---- What is the same for every item that gets there ----


def retested(case, outer):
    """A flag that is tested again further in, where fewer items come."""
    scope = outer.divergent().inner(nesting=1, depth=1)
    flag = Variable(scope.unique_name("flag"), BOOL)
    counter, total = (Variable(scope.unique_name(stem), INT) for stem in ("k", "count"))

    def if_flag(*made):
        return tree.branch(load(named(flag)), tree.block(list(made)))

    last = scope.pick([tree.effect(statements.counting(total)), tree.jump("break")])
    inner = tree.branch(expressions.guard(scope), statements.body(scope, [if_flag(last)]))
    body = tree.block([inner, statements.note(scope, counter)])
    loop = rising(scope, counter, tree.constant(INT, 0), load(named(case.width)), 1, body)
    made = if_flag(tree.declaration(total), loop, statements.note(scope, total))
    return tree.sequence([tree.declaration(flag, expressions.guard(scope)), made])


def skipping_loop(case, outer):
    """A load that is safe only because, in the last turns, every item has jumped past it."""
    scope = outer.divergent()
    array = scope.pick(v for v in case.parameters if v.type.extent in case.extents)
    counter, extent = Variable(scope.unique_name("k"), LONG), array.type.extent
    reach = binary(LONG, "+", load(named(case.indices[-1])), load(named(counter)))
    is_past = expressions.compared(">=", reach, load(named(extent)))
    skip = tree.branch(is_past, tree.block([tree.jump(scope.pick(["continue", "break"]))]))
    entry = tree.element(named(array), load(named(counter)))
    body = tree.block([skip, statements.noting(scope, statements.digest(scope, entry))])
    end = binary(LONG, "+", load(named(case.width)), scope.literal(LONG, 4))
    return rising(scope, counter, tree.constant(LONG, 0), end, 1, body)


# ---- The first so many items of a group ----


def lane(case):
    return flat(case.indices[len(case.shape) :], case.group_shape)


def uniform_number(case, scope, groups):
    """About this many times the size of the group."""
    near = scope.literal(LONG, int(groups * case.program.group_size))
    small = expressions.small_as(scope.but(wants_uniform=True, depth=1), LONG)
    return binary(LONG, "+", small, near) if scope.chance(0.8) else near


def strided_loop(case, scope):
    if not scope.is_uniform or not scope.nesting:
        return None
    counter = Variable(scope.unique_name("k"), scope.pick([INT, LONG]), small=True)
    first = lane(case)
    if scope.chance(0.3):
        first = binary(LONG, "+", uniform_number(case, scope, 0), first)
    end = uniform_number(case, scope, scope.pick([0, 0.5, 1, 2.5]))
    stride = case.program.group_size + scope.pick([0, 0, 0, 1, 5])
    inside = scope.divergent().but(variables=[*scope.variables, counter])
    body = statements.body(inside, [statements.note(inside, counter)])
    return rising(scope, counter, cast(counter.type, first), end, stride, body)


def first_items(case, scope):
    if not scope.is_uniform or not scope.nesting:
        return None
    test = expressions.compared("<", lane(case), uniform_number(case, scope, scope.pick([0, 0.5])))
    if scope.chance(0.25):
        test = expressions.compared("==", lane(case), scope.literal(LONG, 0))
    branch = tree.branch(test, statements.body(scope.divergent()))
    return tree.sequence([branch, statements.barrier(scope)])


READING = [neighbours, gathering_loop]
RULES = [*READING, retested, skipping_loop, strided_loop, first_items]
