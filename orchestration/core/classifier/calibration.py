"""Kernel ridge regression, whose exact leave-one-out scores calibrate its probabilities."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, special

_RIDGE = 0.2
_NOTHING_FITS = 0.18  # the score that a label must beat, or the message is like none of them
_SHARPNESSES = np.geomspace(4, 32, 16)
_USUAL_SHARPNESS, _PULL = 8.0, 10.0  # a few examples should not move it far


class Calibrated:
    """Gives each label's probability. A text that is like no example gets the label `fallback`.

    An example whose weight is under 1 counts for less, and is left out of calibration.
    """

    def __init__(
        self, likeness: np.ndarray, labels: Sequence[str], weights: np.ndarray, fallback: str
    ) -> None:
        self._names, self._fallback = sorted({*labels, fallback}), fallback
        truth = np.searchsorted(self._names, labels)
        targets = np.eye(len(self._names), dtype=np.float32)[truth] * weights[:, None]
        ridged = likeness + _RIDGE * np.eye(len(labels), dtype=np.float32)
        root, _ = linalg.lapack.strtri(linalg.cholesky(ridged, lower=True), lower=True)
        self._weights = root.T @ (root @ targets)
        left_out = targets - self._weights / np.square(root).sum(axis=0)[:, None]

        def loss(sharpness: float) -> float:
            right = self._spread(left_out, sharpness)[np.arange(len(labels)), truth]
            # The floor keeps a few mislabelled examples from flattening everything.
            surprise = -np.log(right + 0.01) @ (weights == 1)
            return float(surprise + _PULL * np.log(sharpness / _USUAL_SHARPNESS) ** 2)

        self._sharpness = float(min(_SHARPNESSES, key=loss))

    def probabilities(self, likeness: np.ndarray) -> dict[str, float]:
        spread = self._spread((likeness @ self._weights)[None, :], self._sharpness)
        return dict(zip(self._names, spread[0].tolist(), strict=True))

    def _spread(self, scores: np.ndarray, sharpness: float) -> np.ndarray:
        scores = scores.astype(np.float64)
        column = self._names.index(self._fallback)
        scores[:, column] = np.maximum(scores[:, column], _NOTHING_FITS)
        return np.asarray(special.softmax(sharpness * scores, axis=1))
