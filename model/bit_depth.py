"""Deep pixels to eight bits."""

import numpy as np

WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
STRAY_SHARE = 2e-4  # of the pixels, at either end of the range, may be hot or dead
BLOCK = 2**20  # values at a time, so that a large picture needs no copy in floating point


def eight_bit(values: np.ndarray) -> np.ndarray:
    """Scaled from the usual range that they fill a fair part of, or else stretched over their own."""
    flat = values.reshape(-1)
    blocks = [slice(start, start + BLOCK) for start in range(0, len(flat), BLOCK)]
    least, most = _plausible(flat[:: len(flat) // BLOCK | 1])
    low, high = np.inf, -np.inf
    for block in blocks:
        if len(kept := flat[block][(flat[block] >= least) & (flat[block] <= most)]):
            low, high = min(low, float(kept.min())), max(high, float(kept.max()))
    low, high = next(((0, white) for white in WHITES if low >= 0 and white / 4 + low <= high <= white), (low, high))

    scaled = np.zeros(len(flat), np.uint8)
    for block in blocks if high > low else ():
        shares = (flat[block].astype(float).clip(low, high) - low) / (high - low)
        scaled[block] = np.nan_to_num(255 * shares + 0.5)
    return scaled.reshape(values.shape)


def _plausible(sample: np.ndarray) -> tuple[np.float64, np.float64]:
    """The bounds beyond which a value stands for no data, or is a sensor's fault: far from all the others."""
    sample = sample[np.isfinite(sample)].astype(float)
    others = sample[(sample > sample.min(initial=np.inf)) & (sample < sample.max(initial=-np.inf))]
    low, high = np.quantile(others, (STRAY_SHARE, 1 - STRAY_SHARE), method="nearest") if len(others) else (0, 0)
    if low == high:
        return np.finfo(float).min, np.finfo(float).max
    return np.float64(low - (high - low)), np.float64(high + (high - low))
