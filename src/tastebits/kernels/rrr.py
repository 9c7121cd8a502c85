"""One step of RRR for the bit model, in one pass over the rated pairs.

Each vector lane is a user, and a group of `WIDTH` users has one slot for each rating of its
busiest member. Idle lanes name a spare item whose weights are zero, and hold zeros themselves.
`pairs[slot, side, bit, lane]` is a pair's copy x of the bits (side 0) or the weights (side 1),
kept as x - beta * P_A(x): the next pass adds beta times the concurred value, once that is known.
All arrays of floats share one type, float32 or float64.
"""

from tastebits.arrays import Floats, Ints
from tastebits.kernels.jit import helper, kernel
from tastebits.kernels.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    load,
    peek,
    prefetch,
    select,
    splat,
    sqrt,
    store,
    total,
    transpose,
)

PANEL = 8  # slots whose Newton iterations overlap, which hides their latency
ROOT_PARTS = 5
_GROWING, _SHRINKING, _GOAL, _ROOT, _SIDE = (part * PANEL * WIDTH for part in range(ROOT_PARTS))
_MOST_NEWTON_STEPS = 100


@helper
def _gather(items: Ints, slot: int, weights: Floats, square: Floats, out: Floats, at: int) -> None:
    """Write the weights of one slot's items to `out`, a vector for each bit."""
    width = weights.shape[1]
    for left in range(0, width, WIDTH):
        for lane in range(WIDTH):
            item = peek(items, slot * WIDTH + lane)
            store(square, lane * WIDTH, load(weights, item * width + left))
        transpose(square, 0, WIDTH, out, at + left * WIDTH)


@helper
def _scatter(items: Ints, slot: int, values: Floats, square: Floats, sums: Floats) -> None:
    """Add a vector for each bit to the rows of one slot's items."""
    width = sums.shape[1]
    for left in range(0, width, WIDTH):
        transpose(values, left * WIDTH, WIDTH, square, 0)
        for lane in range(WIDTH):
            at = peek(items, slot * WIDTH + lane) * width + left
            store(sums, at, load(sums, at) + load(square, lane * WIDTH))


@helper
def _nudged(value: Lanes, precision: float) -> Lanes:
    """Give a direction to a vector that has none, so that a degenerate pair needs no branch."""
    nudge = precision * precision * precision  # far below rounding, but its square is no denormal
    return select(value * value < nudge * nudge, nudge, value)


@helper
def _pose(plus: Lanes, minus: Lanes, goal: Lanes, roots: Floats, at: int) -> None:
    """Set up the nearest point to (s, a) at which |s|^2 - |a|^2, now plus - minus, is `goal`.

    With s = (b + w) / 2 and a = (b - w) / 2, that difference is b . w. One of s and a grows by
    1 / u and the other shrinks by 1 / (2 - u), where u in (0, 1] is the root of
    u^2 (goal + shrinking / (2 - u)^2) - growing. (The paper's multiplier is +-(1 - u).)
    """
    side = goal - (plus - minus)
    growing, shrinking = select(side > 0, plus, minus), select(side > 0, minus, plus)
    goal = select(side > 0, goal, 0 - goal)
    least = goal + shrinking * 0.25
    store(roots, _GROWING + at, growing)
    store(roots, _SHRINKING + at, shrinking)
    store(roots, _GOAL + at, goal)
    store(roots, _ROOT + at, select(least > growing, sqrt(growing / least), 1))
    store(roots, _SIDE + at, side)


@helper
def _solve(roots: Floats, count: int, precision: float) -> None:
    """Run Newton's method. It starts above the root, where the function is convex and rising."""
    for _ in range(_MOST_NEWTON_STEPS):
        excess = load(roots, _ROOT) * 0
        for at in range(0, count * WIDTH, WIDTH):
            root, shrinking = load(roots, _ROOT + at), load(roots, _SHRINKING + at)
            rest = 2 - root
            scaled_goal = load(roots, _GOAL + at) * rest * rest
            value = (
                root * root * (scaled_goal + shrinking) - load(roots, _GROWING + at) * rest * rest
            )
            step = value * rest / (2 * root * (scaled_goal * rest + 2 * shrinking))
            step = select(step > 0, select(step < root * 0.5, step, root * 0.5), 0)  # if rounded
            store(roots, _ROOT + at, root - step)
            excess += select(step > root * precision, step, 0)
        if not any_lane(excess > 0):
            return


@helper
def _concur_users(
    users: Floats, group: int, counts: Floats, totals: Floats, beta: float, off: float,
    reads_concurred: bool,
) -> Lanes:  # fmt: skip
    """Finish the step for a group's bits. Return their part of |P_B - P_A|^2, less the part that
    the sweep measured from the last concurred value."""
    size = users.shape[2] * WIDTH
    rated, unrated = load(counts, 3 * group * WIDTH), load(counts, (3 * group + 1) * WIDTH)
    anchor_weight = load(counts, (3 * group + 2) * WIDTH)
    distance, on, middle = rated * 0, rated * 0 + (off + 1), off + 0.5
    share = select(anchor_weight > 0, 1 / (rated + unrated + anchor_weight), 0)
    for bit in range(0, size, WIDTH):
        at = group * 4 * size + bit
        last, anchor = load(users, at), load(users, at + size)
        resting = load(users, at + 2 * size)
        rounded = select(anchor > middle, on, off)
        projected = load(totals, bit)
        reflected = 2 * projected - load(totals, size + bit) + unrated * resting
        concurred = (reflected + anchor_weight * (2 * rounded - anchor)) * share
        store(users, at, concurred)
        store(users, at + size, anchor + beta * (concurred - rounded))
        store(users, at + 2 * size, resting + beta * (concurred - resting))
        read_out = select(concurred < middle, off, on) if reads_concurred else rounded
        store(users, at + 3 * size, read_out)
        shift = concurred - last
        distance += shift * (rated * (concurred + last) - 2 * projected)
        distance += unrated * (concurred - resting) * (concurred - resting)
        distance += anchor_weight * (concurred - rounded) * (concurred - rounded)
    return distance


@kernel
def sweep(
    indptr: Ints, items: Ints, targets: Floats, counts: Floats, pairs: Floats, users: Floats,
    weights: Floats, sums: Floats, beta: float, tolerance: float, off: float,
    centres: bool, reads_concurred: bool, precision: float,
    halves: Floats, gathered: Floats, roots: Floats, totals: Floats, square: Floats,
) -> float:  # fmt: skip
    """Step some groups, and set `sums` to each item's sum of reflected copies of its weights.

    `counts[group]` holds each user's number of rated and of unrated copies, and the weight of
    their binary copy. `users[group]` holds the concurred bits, the binary copy, the mean of the
    unrated copies, and the bits read out. A bit's two values are `off` and `off + 1`.
    Returns |P_B - P_A|^2, but with the weights' part measured from the old `weights`.
    The last five arrays are scratch.
    """
    size, stride = users.shape[2] * WIDTH, weights.shape[1] * WIDTH
    reflections, zero = gathered[PANEL], splat(pairs.dtype.type(0))
    for at in range(0, sums.size, WIDTH):
        store(sums, at, zero)
    whole_distance = 0.0
    for group in range(len(indptr) - 1):
        rated = load(counts, 3 * group * WIDTH)
        concurred_at, distance = group * 4 * size, zero
        for at in range(0, 2 * size, WIDTH):
            store(totals, at, zero)
        for first in range(indptr[group], indptr[group + 1], PANEL):
            count = min(PANEL, indptr[group + 1] - first)
            for row in range(count):
                slot = first + row
                _gather(items, slot, weights, square, gathered, row * stride)
                step_size = select(rated > slot - indptr[group], zero + beta, 0)
                plus = minus = zero
                for bit in range(0, size, WIDTH):
                    at = slot * 2 * size + bit
                    b = load(pairs, at) + step_size * load(users, concurred_at + bit)
                    w = load(pairs, at + size) + step_size * load(gathered, row * stride + bit)
                    s, a = (b + w) * 0.5, (b - w) * 0.5
                    if bit == 0:
                        s, a = _nudged(s, precision), _nudged(a, precision)
                    store(halves, row * 2 * size + bit, s)
                    store(halves, row * 2 * size + size + bit, a)
                    plus += s * s
                    minus += a * a
                product, target = plus - minus, load(targets, slot * WIDTH)
                low, high = target - tolerance, target + tolerance
                inside = target if centres else product
                goal = select(product < low, low, select(product > high, high, inside))
                _pose(plus, minus, goal, roots, row * WIDTH)
            _solve(roots, count, precision)
            for row in range(count):
                slot = first + row
                root, side = load(roots, _ROOT + row * WIDTH), load(roots, _SIDE + row * WIDTH)
                s_gain = 1 / select(side > 0, root, 2 - root)
                a_gain = 1 / select(side > 0, 2 - root, root)
                apart = zero
                for bit in range(0, size, WIDTH):
                    at = slot * 2 * size + bit
                    prefetch(pairs, at + PANEL * 2 * size)
                    prefetch(pairs, at + PANEL * 2 * size + size)
                    s = load(halves, row * 2 * size + bit)
                    a = load(halves, row * 2 * size + size + bit)
                    b, w = s + a, s - a
                    new_b, new_w = s * s_gain + a * a_gain, s * s_gain - a * a_gain
                    store(pairs, at, b - beta * new_b)
                    store(pairs, at + size, w - beta * new_w)
                    store(totals, bit, load(totals, bit) + new_b)
                    store(totals, size + bit, load(totals, size + bit) + b)
                    store(reflections, bit, 2 * new_w - w)
                    b_gap = new_b - load(users, concurred_at + bit)
                    w_gap = new_w - load(gathered, row * stride + bit)
                    apart += b_gap * b_gap + w_gap * w_gap
                distance += select(rated > slot - indptr[group], apart, 0)
                _scatter(items, slot, reflections, square, sums)
        distance += _concur_users(users, group, counts, totals, beta, off, reads_concurred)
        whole_distance += total(distance)
    return whole_distance


@kernel
def squared_error(
    indptr: Ints, items: Ints, targets: Floats, users: Floats, weights: Floats, gathered: Floats,
    square: Floats,
) -> float:  # fmt: skip
    """Return some groups' sum of (target - bits . weights)^2, for the bits last read out."""
    size = users.shape[2] * WIDTH
    whole = 0.0
    for group in range(len(indptr) - 1):
        squares = splat(users.dtype.type(0))
        for slot in range(indptr[group], indptr[group + 1]):
            _gather(items, slot, weights, square, gathered, 0)
            error = load(targets, slot * WIDTH)
            for bit in range(0, size, WIDTH):
                error -= load(users, (group * 4 + 3) * size + bit) * load(gathered, bit)
            squares += error * error
        whole += total(squares)
    return whole
