"""Independent runs, and their means with 95% intervals."""

from collections.abc import Iterable

import numpy as np

from mdpcli.learning.online import Learnt, Trainer
from mdpcli.model.arrays import Numbers

_NORMAL_QUANTILE = 1.959963984540054


def student_quantile(samples: int) -> float:
    """What a standard error is multiplied by for a 95% interval."""
    z, freedom = _NORMAL_QUANTILE, samples - 1
    if freedom >= 30:  # Fisher's expansion is then good to 5 digits, and spares loading SciPy.
        return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


class Mean:
    """Welford's running mean of arrays. Arrays of different lengths are cut to the shortest."""

    def __init__(self) -> None:
        self.count = 0
        self.mean: Numbers = np.empty(0)
        self._squares: Numbers = np.empty(0)

    def add(self, sample: Numbers) -> None:
        self.count += 1
        if self.count == 1:
            self.mean, self._squares = sample, np.zeros(len(sample))
            return
        length = min(len(sample), len(self.mean))
        deviation = sample[:length] - self.mean[:length]
        self.mean = self.mean[:length] + deviation / self.count
        self._squares = self._squares[:length] + deviation * (sample[:length] - self.mean)

    @property
    def margin(self) -> Numbers | None:
        """Half the width of each 95% interval; None for a single run."""
        if self.count < 2:
            return None
        variance = self._squares / (self.count - 1) / self.count
        return np.asarray(student_quantile(self.count) * np.sqrt(variance))


def each_run(trainer: Trainer, seed: int, runs: int, jobs: int) -> Iterable[Learnt]:
    """In order, whatever `jobs` is. Threads do, since the compiled loop releases the GIL."""
    if min(jobs, runs) == 1:
        return (trainer.run(seed, number, runs) for number in range(runs))
    from joblib import Parallel, delayed

    tasks = (delayed(trainer.run)(seed, number, runs) for number in range(runs))
    results: Iterable[Learnt] = Parallel(jobs, backend="threading", return_as="generator")(tasks)
    return results
