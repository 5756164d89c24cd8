"""Numbers that would set their column's scale: a few wild cells, and codes for "missing"."""

from collections.abc import Sequence

import numpy as np

from dabench.core.arrays import Floats, Mask

# A value is wild if it lies this many times the width of the ordinary range outside that range.
GAP = 3
TARGET_SHARE = 0.05
# The source's far values may be a rare class, so it takes more to call them wild.
SOURCE_GAP, SOURCE_SHARE, FEWEST_SOURCE_ROWS = 10, 0.002, 20
_NINES = [*(10.0**digits - 1 for digits in range(2, 10)), 99.9, 99.99, 999.9, 999.99, 9999.9]
MISSING_CODES = np.array([-1, -9, *_NINES, *(-nines for nines in _NINES)])
CODE_GAP = 2


def ordinary_range(source: Floats, *targets: Floats) -> tuple[float, float]:
    """Return the least and the greatest value that is not wild. NaN stands for a missing one.

    A target that has moved as a whole is ordinary, since adapting to that is the methods' work.
    """
    source = source[~np.isnan(source)]
    ends = source
    if len(source) >= FEWEST_SOURCE_ROWS:
        ends = _widened(_core(source, SOURCE_SHARE), source, SOURCE_GAP)
    for target in targets:
        target = target[~np.isnan(target)]
        ends = _widened(np.append(ends, _core(target, TARGET_SHARE)), target, GAP)
    return (float(ends.min()), float(ends.max())) if len(ends) else (0.0, 0.0)


def is_wild(values: Floats, low: Floats | float, high: Floats | float, gap: float = GAP) -> Mask:
    """Where the ordinary values are all equal, nothing gives a scale, and none is wild."""
    reach = np.where(high > low, gap * (high - low), np.inf)
    return np.asarray((values < low - reach) | (values > high + reach))


def tamed(values: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """Move each wild value to the nearer end of the ordinary range."""
    return np.clip(values, low, high, out=values.copy(), where=is_wild(values, low, high))


def may_be_code(values: Floats) -> Mask:
    # Each code that is sought costs a pass over the values, and most lie outside their range.
    low, high = (end.reduce(values, axis=None, initial=0) for end in (np.fmin, np.fmax))
    return np.isin(values, MISSING_CODES[(low <= MISSING_CODES) & (high >= MISSING_CODES)])


def missing_codes(values: Floats, known: Sequence[float] = ()) -> list[float]:
    """Return those of the usual codes, such as -999, that plainly are no measurements here.

    ``known`` are the ends of the column's range in other rows, such as the source's.
    """
    suspect = may_be_code(values)
    if not suspect.any():
        return []
    rest = np.append(values[~suspect & ~np.isnan(values)], known)
    if not len(rest):
        return []
    low, high = rest.min(), rest.max()
    # Among a few small whole numbers, -1 is one more step of the scale.
    never_negative = low >= 0 and (high >= 3 or (rest % 1).any())
    codes = []
    for code, count in zip(*np.unique(values[suspect], return_counts=True), strict=True):
        if code == -1:
            common = count >= max(3, TARGET_SHARE * len(values))
            stands_out = bool(known) or count > 2 * np.count_nonzero(rest == low)
            plain = never_negative and (low >= 1 or (common and stands_out))
        elif code < 0:
            plain = never_negative or is_wild(code, low, high, CODE_GAP)
        else:
            # One large cell may as well be a slip, and is named as a wild one.
            plain = count > 1 and is_wild(code, low, high, CODE_GAP)
        if plain:
            codes.append(float(code))
    return codes


def without(values: Floats, codes: Sequence[float]) -> Floats:
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def _core(values: Floats, share: float) -> Floats:
    few = max(1, int(share * len(values)))
    return np.sort(values)[few:-few]


def _widened(ends: Floats, values: Floats, gap: float) -> Floats:
    """Take in the values within reach of the range, until no more come within reach."""
    if not len(ends):
        return values
    low, high = ends.min(), ends.max()
    while True:
        near = values[~is_wild(values, low, high, gap)]
        wider = near.min(initial=low), near.max(initial=high)
        if wider == (low, high):
            return np.array(wider)
        low, high = wider
