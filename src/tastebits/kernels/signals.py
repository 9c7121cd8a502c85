"""Summing the links between items over a user's history.

A user's work is a list of runs: the links of one item in one table. `runs` holds where each begins
and ends, and its table; `weights` holds what its links count for in each of the `SIGNALS`.
"""

import numpy as np

from tastebits.arrays import Floats, Ints
from tastebits.kernels.jit import helper, kernel
from tastebits.kernels.lanes import WIDTH, load, peek, prefetch, select, splat, store, total
from tastebits.kernels.selection import keep_largest

SIGNALS = 16
_ZERO, _ONE = np.float32(0), np.float32(1)
_FEW_ITEMS = 1 << 16  # so few are sooner scanned whole than kept track of
_AHEAD = 2
_LINE = 16  # links in a cache line


@helper
def _add_runs(
    item: int, views: Floats, start: int, first_view: int, view_count: int, routes: Floats,
    table_indptr: Ints, runs: Ints, weights: Floats, count: int,
) -> int:  # fmt: skip
    """Add an item's runs, by its weights from `views[start]` on. Return how many there are now."""
    for table in range(len(routes)):
        reach, route = _ZERO, (table * routes.shape[1] + first_view) * SIGNALS
        for at in range(0, SIGNALS, WIDTH):
            routed = splat(_ZERO)
            for view in range(view_count):
                routed += load(routes, route + view * SIGNALS + at) * peek(views, start + view)
            store(weights, count * SIGNALS + at, routed)
            reach += total(routed)
        run, row = np.uintp(count), item * len(routes) + table
        begin, end = peek(table_indptr, row), peek(table_indptr, row + 1)
        runs[run, 0], runs[run, 1], runs[run, 2] = begin, end, table
        count += (reach > 0) & (end > begin)
    return count


@helper
def _touch(item: int, is_touched: Ints, blocks: Ints, found: int) -> int:
    """Add an item's vector to the `found` `blocks`, unless it is there; return their number."""
    block = np.uintp(item) // np.uintp(WIDTH)
    blocks[np.uintp(found)] = block
    found += is_touched[block] == 0
    is_touched[block] = 1
    return found


@helper
def _sum_signals(
    runs: Ints, weights: Floats, run_count: int, neighbours: Ints, strengths: Floats,
    squares: Floats, slots: Ints, hits: Ints, signals: Floats,
) -> None:  # fmt: skip
    """Add each link whose neighbour has a slot to that row of `signals`."""
    for run in range(run_count):
        found = 0
        for link in range(peek(runs, 3 * run), peek(runs, 3 * run + 1)):
            hits[np.uintp(found)] = link
            found += peek(slots, peek(neighbours, link)) != 0
        for at in range(0, SIGNALS, WIDTH):
            of_square = load(weights, run * SIGNALS + at) * load(squares, at)
            of_plain = load(weights, run * SIGNALS + at) - of_square
            for hit in range(found):
                link = peek(hits, hit)
                into = (peek(slots, peek(neighbours, link)) - 1) * SIGNALS + at
                strength = peek(strengths, link)
                term = (of_plain + of_square * abs(strength)) * strength
                store(signals, into, load(signals, into) + term)


@kernel
def find_candidates(
    indptr: Ints, items: Ints, views: Floats, routes: Floats, rough_shares: Floats,
    squares: Floats, onward: Floats, skips_seen: bool, table_indptr: Ints, neighbours: Ints,
    strengths: Floats, lifts: Floats, priors: Floats, by_prior: Ints, allowed: Ints, seeds: int,
    is_seen: Ints, is_touched: Ints, sums: Floats, slots: Ints, blocks: Ints, keys: Floats,
    places: Ints, runs: Ints, weights: Floats, hits: Ints, candidates: Ints, rough: Floats,
    signals: Floats,
) -> None:  # fmt: skip
    """Fill each user's row of `candidates` with the allowed items of highest `rough` score.

    Row `item * tables + table` of the CSR `table_indptr` holds an item's links in one table. A
    user's items have a weight in each of the `views`, and `routes[table, view]` says which signals
    that joins. The best unseen items so far become `seeds`, whose shares are one more view. The
    rough score is lift * the signals by their `rough_shares` + prior.

    If `signals` has rows, it gets the candidates'. `squares` is 1 for each that takes a link's
    square. The seeds' links, in the first table and in one other, go to the last two of the three
    rows of `sums`, which times the rows of `onward` are their signals.

    The outputs are in no order, and start as -1 and as zeros. Arrays by item are padded. Those from
    `is_seen` to `slots` are zero before and after, and those from `blocks` to `hits` are scratch.
    """
    view_count, count, size = views.shape[1], candidates.shape[1], sums.shape[1]
    is_sparse = size > _FEW_ITEMS
    for user in range(len(candidates)):
        first, end = peek(indptr, user), peek(indptr, user + 1)
        run_count = chosen = 0
        found = 0 if is_sparse else size // WIDTH
        for block in range(found):
            blocks[block] = block
        for own in range(first, end):
            is_seen[np.uintp(peek(items, own))] = 1
            run_count = _add_runs(
                peek(items, own), views, own * view_count, 0, view_count, routes, table_indptr,
                runs, weights, run_count,
            )  # fmt: skip
        own_runs = run_count
        for step in range(2):
            for run in range(own_runs * step, run_count):
                ahead, weight = 3 * min(run + _AHEAD, run_count - 1), _ZERO
                for link in range(peek(runs, ahead), peek(runs, ahead + 1) + _LINE, _LINE):
                    prefetch(neighbours, link)
                    prefetch(strengths, link)
                for at in range(0, SIGNALS, WIDTH):
                    weight += total(load(weights, run * SIGNALS + at) * load(rough_shares, at))
                begin, stop = peek(runs, 3 * run), peek(runs, 3 * run + (weight > 0))
                row = np.uintp(step + step * (peek(runs, 3 * run + 2) > 0))
                for link in range(begin, stop):
                    sums[row, np.uintp(peek(neighbours, link))] += weight * peek(strengths, link)
                for link in range(begin, stop if is_sparse else begin):
                    found = _touch(peek(neighbours, link), is_touched, blocks, found)
            wanted, at = (count + (end - first) * skips_seen) * step * is_sparse, 0
            while wanted and at < len(by_prior):  # no item that is left untouched can beat these
                item, at = peek(by_prior, at), at + 1
                if peek(allowed, item):
                    found, wanted = _touch(item, is_touched, blocks, found), wanted - 1
            barring = np.float32(skips_seen or not step)
            for block in range(found):
                at = peek(blocks, block) * WIDTH
                key = load(sums, at)
                if step:
                    key += load(sums, size + at) + load(sums, 2 * size + at)
                key = select(key > _ZERO, key, _ZERO) * load(lifts, at)
                if step:
                    key = (key + load(priors, at)) * load(allowed, at)
                store(keys, block * WIDTH, key * (_ONE - barring * load(is_seen, at)))
            chosen = keep_largest(keys, found * WIDTH, count if step else seeds, places)
            whole = _ZERO
            for at in range(chosen):
                vector, within = divmod(np.uintp(peek(places, at)), np.uintp(WIDTH))
                places[at], whole = blocks[vector] * WIDTH + np.intp(within), whole + peek(keys, at)
            for at in range(0 if step else chosen):
                keys[at] /= whole
                run_count = _add_runs(
                    peek(places, at), keys, at, view_count, 1, routes, table_indptr, runs, weights,
                    run_count,
                )  # fmt: skip

        for at in range(chosen):
            candidates[user, at], rough[user, at] = peek(places, at), peek(keys, at)
            slots[np.uintp(peek(places, at))] = user * count + at + 1
        if len(signals):
            _sum_signals(
                runs, weights, own_runs, neighbours, strengths, squares, slots, hits, signals
            )
        for at in range(chosen):
            item = peek(places, at)
            slots[np.uintp(item)], lift = 0, peek(lifts, item)
            for lane in range(0, SIGNALS if len(signals) else 0, WIDTH):
                into = (user * count + at) * SIGNALS + lane
                lanes = load(signals, into) * (load(squares, lane) * (lift - _ONE) + _ONE)
                lanes += load(onward, lane) * peek(sums, size + item)
                lanes += load(onward, SIGNALS + lane) * peek(sums, 2 * size + item)
                store(signals, into, lanes * lift)
        for at in range(first, end):
            is_seen[np.uintp(peek(items, at))] = 0
        for block in range(found):
            is_touched[np.uintp(peek(blocks, block))] = 0
            for layer in range(3):
                store(sums, layer * size + peek(blocks, block) * WIDTH, _ZERO)


@kernel
def mix_scores(
    features: Floats, hidden: Floats, biases: Floats, outputs: Floats, linear: Floats,
    scores: Floats,
) -> None:  # fmt: skip
    """Set `scores` to x . linear + relu(x . hidden + biases) . outputs, for each row x.

    The units are padded.
    """
    columns, units = hidden.shape
    for row in range(len(scores)):
        score, plain = splat(_ZERO), _ZERO
        for at in range(0, units, WIDTH):
            unit = load(biases, at)
            for column in range(columns):
                unit += load(hidden, column * units + at) * peek(features, row * columns + column)
            score += select(unit > _ZERO, unit, _ZERO) * load(outputs, at)
        for column in range(columns):
            plain += peek(linear, column) * peek(features, row * columns + column)
        scores[row] = total(score) + plain


@kernel
def closest_items(
    indptr: Ints, items: Ints, weights: Floats, link_indptr: Ints, sizes: Ints, neighbours: Ints,
    strengths: Floats, supports: Ints, chances: Floats, least_lift: float, listed: Ints,
    slots: Ints, causes: Ints, pulls: Floats,
) -> None:  # fmt: skip
    """Find, for each `listed` item, the user's two items whose links to it most exceed chance.

    Only an item's first table counts, in which chance would give the product of two `chances`. A
    link must rest on two users, and stand out more than the luckiest of so many own items would.
    `causes` starts as -1, and `pulls` and `slots` as zeros.
    """
    count = listed.shape[1]
    for user in range(len(listed)):
        for at in range(count):
            slots[listed[user, at]] = at + 1
        first, end = peek(indptr, user), peek(indptr, user + 1)
        luck = 2.6 * np.log(np.float32(end - first + 1))
        for own in range(first, end):
            item, weight = peek(items, own), peek(weights, own)
            begin = peek(link_indptr, item)
            stop = begin + sizes[item, 0] * (weight > 0)
            ahead = min(own + _AHEAD, len(items) - 1)
            coming = peek(link_indptr, peek(items, ahead))
            for link in range(0, sizes[peek(items, ahead), 0] * (peek(weights, ahead) > 0), _LINE):
                prefetch(neighbours, coming + link)
                prefetch(strengths, coming + link)
                prefetch(supports, coming + link)
            for link in range(begin, stop):
                if not peek(slots, peek(neighbours, link)):
                    continue
                other, strength = peek(neighbours, link), peek(strengths, link)
                chance, users = peek(chances, item) * peek(chances, other), peek(supports, link)
                excess = strength - chance
                is_clear = users > 1 and users * excess * excess > luck * chance * strength
                if is_clear and strength > least_lift * chance:
                    pull, cause, slot = weight * excess, item, peek(slots, other) - 1
                    best, names = pulls[user, slot], causes[user, slot]
                    for at in range(2):
                        if pull > best[at]:
                            pull, cause, best[at], names[at] = best[at], names[at], pull, cause
        for at in range(count):
            slots[listed[user, at]] = 0
