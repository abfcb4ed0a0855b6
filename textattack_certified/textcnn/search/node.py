"""A lower bound on one margin over a set of word choices: one node of the exact search.

The network is relaxed from the output down to a function that is linear in each position's choice:

1. Window ranges give each pooled feature an interval, and intervals give the hidden layer one.
2. Each hidden ReLU is replaced by a line below it or a chord above it, which gives each pooled
   feature a coefficient.
3. A feature with a positive coefficient is at least its value at one position. A feature with a
   negative one is at most max(its value at the leading position, a floor from all the others),
   which lies under a chord.

Each position then takes its cheapest word, which is exact for the linear function, also under a cap
on swaps. When every position has one word left, the bound is the margin itself.

`proofs.linear.relax` is the same bound in plain NumPy.
"""

from typing import NamedTuple

import numpy as np

from ...kernels.compiling import jit, kernel
from ...kernels.simd import LANES, absolute, load, multiply_add, splat, sum_of_lanes
from ...support.arrays import Array
from .contenders import Contenders, find_contenders, top_two_windows


class Head(NamedTuple):
    """The layers above the terms, in float64.

    `widths` is that of `Convolutions`, `filter_bias` is [features], `hidden` is [hidden units,
    features] and `hidden_bias` is [hidden units].
    """

    widths: Array
    filter_bias: Array
    hidden: Array
    hidden_bias: Array


class Choices(NamedTuple):
    """Position t chooses among `words[starts[t]:starts[t + 1]]`, the first being the text's own.

    Attributes:
        starts: [positions + 1].
        words: [options]: each option's row of `table`.
        whole: [positions]: this row of `table` and the next hold the least and the greatest terms
            over all of the position's words.
        table: [rows, terms]: the words' rows and those ranges, then scratch rows.
        spare: The first scratch row.
    """

    starts: Array
    words: Array
    whole: Array
    table: Array
    spare: int


class Relaxation(NamedTuple):
    """The margin is at least `constant` plus the chosen words' `costs`.

    It is also at least `interval_bound`. `costs` is [options]. `slack` [positions] says how much
    each position's open choice loosens the bound.
    """

    constant: float
    costs: Array
    interval_bound: float
    slack: Array


@kernel
def fill_range(table: Array, words: Array, row: int) -> None:
    """Write `table[words].min(0)` and `.max(0)` to `table` [rows, terms], at `row` and after it."""
    lower = table[row]
    upper = table[row + 1]
    for i in range(table.shape[1]):
        lower[i] = np.inf
        upper[i] = -np.inf
    for word in words:
        terms = table[word]
        for i in range(len(terms)):
            term = terms[i]
            least = lower[i]
            most = upper[i]
            lower[i] = term if term < least else least
            upper[i] = term if term > most else most


@jit
def _range_rows(choices: Choices, allowed: Array) -> tuple[Array, Array]:
    """[positions] twice: the rows of `table` that hold the least and the greatest terms."""
    starts, words, whole, table, spare = choices
    lower_row = np.empty(len(whole), np.int64)
    upper_row = np.empty(len(whole), np.int64)
    remaining = np.empty(len(words), words.dtype)
    for t in range(len(whole)):
        count = 0
        for option in range(starts[t], starts[t + 1]):
            remaining[count] = words[option]
            count += allowed[option]
        if count == 1:
            lower_row[t] = remaining[0]
            upper_row[t] = remaining[0]
            continue
        if count == starts[t + 1] - starts[t]:
            lower_row[t] = whole[t]
        else:
            if spare + 2 > len(table):
                raise IndexError("out of scratch rows")
            fill_range(table, remaining[:count], spare)
            lower_row[t] = spare
            spare += 2
        upper_row[t] = lower_row[t] + 1
    return lower_row, upper_row


def contenders_of(choices: Choices, head: Head) -> Contenders:
    """Those of all the options, which therefore serve every node."""
    rows = _range_rows(choices, np.ones(len(choices.words), bool))
    return find_contenders(choices.table, *rows, head.widths, head.filter_bias)


@kernel
def _centre_and_radius(weights: Array, centre: Array, radius: Array) -> tuple[float, float]:
    """`weights` . `centre` and |`weights`| . `radius`, all three [features].

    The sums keep one order, so that every run takes the same branches.
    """
    centres = splat(weights, 0)
    radii = splat(weights, 0)
    whole = len(weights) // LANES * LANES
    for f in range(0, whole, LANES):
        weight = load(weights, f)
        centres = multiply_add(weight, load(centre, f), centres)
        radii = multiply_add(absolute(weight), load(radius, f), radii)
    unit_centre = sum_of_lanes(centres)
    unit_radius = sum_of_lanes(radii)
    for f in range(whole, len(weights)):
        unit_centre += weights[f] * centre[f]
        unit_radius += abs(weights[f]) * radius[f]
    return unit_centre, unit_radius


@jit
def _relax_hidden(
    head: Head, lead: Array, lower: Array, upper: Array
) -> tuple[float, Array, float, Array]:
    """Bound `lead` [hidden units] . (hidden layer) over a box around the features.

    Returns a constant and coefficients [features] whose linear function lies below it, its interval
    bound, and how much each feature's range loosens the lines that stand for the ReLUs.
    """
    centre = (upper + lower) / 2
    radius = (upper - lower) / 2
    constant = 0.0
    interval_bound = 0.0
    coefficients = np.zeros(len(lower))
    looseness = np.zeros(len(lower))
    for unit in range(len(lead)):
        weights = head.hidden[unit]
        unit_centre, unit_radius = _centre_and_radius(weights, centre, radius)
        unit_centre += head.hidden_bias[unit]
        least = unit_centre - unit_radius
        most = unit_centre + unit_radius
        slope = lead[unit]
        interval_bound += slope * max(least if slope > 0 else most, 0.0)
        if most <= 0:
            continue
        if least < 0:
            gap = abs(slope) * min(most, -least) / (most - least)
            for f in range(len(weights)):
                looseness[f] += gap * abs(weights[f])
            if slope < 0:
                slope *= most / (most - least)
                constant -= slope * least
            elif most < -least:
                continue
        constant += slope * head.hidden_bias[unit]
        for f in range(len(weights)):
            coefficients[f] += slope * weights[f]
    return constant, coefficients, interval_bound, looseness


@jit(nogil=True)
def relax(
    choices: Choices, contenders: Contenders, allowed: Array, head: Head, lead: Array
) -> Relaxation:
    """Bound `lead` [hidden units] . (hidden layer) over the options that are `allowed` [options].

    It equals `proofs.linear.relax`, less the output's bias. Costs are given for every option, so at
    a single text they are the margin's gradient.
    """
    starts, words, whole, table, _ = choices
    lower_row, upper_row = _range_rows(choices, allowed)
    windows = (contenders, head.widths, head.filter_bias)
    upper, runner_up, upper_at = top_two_windows(table, upper_row, *windows)
    lower = upper
    lower_at = upper_at
    if (lower_row != upper_row).sum():  # With `any`, numba would import scipy to load this.
        lower, _, lower_at = top_two_windows(table, lower_row, *windows)
    constant, coefficients, interval_bound, looseness = _relax_hidden(
        head, lead, np.maximum(lower, 0), np.maximum(upper, 0)
    )

    length = len(whole)
    size = len(head.filter_bias) // len(head.widths)
    costs = np.zeros(len(words))
    slack = np.zeros(length)
    first_term = 0
    for index, width in enumerate(head.widths):
        left = (width - 1) // 2
        for f in range(size):
            feature = index * size + f
            term = first_term + f
            if upper[feature] <= 0:
                continue
            coefficient = coefficients[feature]
            bias = head.filter_bias[feature]
            # The feature's range is charged to the positions in the two windows that set it.
            for t in (lower_at[feature], upper_at[feature]):
                for k in range(max(0, left - t), min(width, length - t + left)):
                    position = t + k - left
                    column = term + k * size
                    gap = table[upper_row[position], column] - table[lower_row[position], column]
                    slack[position] += (abs(coefficient) + looseness[feature]) * gap

            # Step 3: bound the feature by a linear function of one window's terms.
            t = lower_at[feature] if coefficient > 0 else upper_at[feature]
            offsets = range(max(0, left - t), min(width, length - t + left))
            slope = coefficient
            if coefficient > 0:
                if lower[feature] < 0:
                    continue
            else:
                others = max(runner_up[feature], 0.0)
                least = bias
                for k in offsets:
                    least += table[lower_row[t + k - left], term + k * size]
                if upper[feature] <= others:
                    constant += coefficient * others
                    continue
                if least < others:
                    slope *= (upper[feature] - others) / (upper[feature] - least)
                    constant += coefficient * others - slope * least
            constant += slope * bias
            for k in offsets:
                for option in range(starts[t + k - left], starts[t + k - left + 1]):
                    costs[option] += slope * table[words[option], term + k * size]
        first_term += width * size
    return Relaxation(constant, costs, interval_bound, slack)


@jit
def cheapest_options(starts: Array, allowed: Array, costs: Array) -> Array:
    """[positions]: the `argmin` of `costs` [options] over each position's `allowed` [options].

    A tie goes to the earlier option, so to the text's own word.
    """
    picks = starts[:-1].copy()
    for t in range(len(picks)):
        for option in range(starts[t], starts[t + 1]):
            if allowed[option] and (not allowed[picks[t]] or costs[option] < costs[picks[t]]):
                picks[t] = option
    return picks
