"""Every choice that a run makes."""

import itertools
from random import Random


class Dice(Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.calm = False  # once set, everyone behaves
        self._habits = {}
        self._serials = itertools.count(1)

    def chance(self, probability):
        return self.random() < probability

    def serial(self):
        return next(self._serials)

    def insist(self, who, lapse):
        self._habits[who] = {lapse: 1}

    def conduct(self, who, good, **lapses):
        """Either `good` or a lapse, by its weight.

        Each actor gets habits for the whole run, since a fair mix would never exhaust a budget or reach a cap.
        """
        if self.calm:
            return good
        if who not in self._habits:
            self._habits[who] = self._habit(good, lapses)
        habit = self._habits[who]
        return self.choices(list(habit), list(habit.values()))[0]

    def _habit(self, good, lapses):
        if self.chance(0.2):
            return {good: 1}
        if self.chance(min(0.02 * sum(lapses.values()), 0.2)):
            return {self.choices(list(lapses), list(lapses.values()))[0]: 1}
        return {good: 10} | {lapse: weight * self.choice([0, 1, 2]) for lapse, weight in lapses.items()}
