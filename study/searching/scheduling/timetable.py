"""When each of a command's searches may begin, and when it must end, so that all get the same time and workers."""

import math
import time
from collections.abc import Collection

from study.searching.planning.search_plan import SearchPlan
from study.searching.scheduling.budget import Budget

_FEWEST_SLOTS = 2


class Timetable:
    """It shares a command's time limit and its slots for jobs among the searches."""

    def __init__(self, plan: SearchPlan) -> None:
        self.plan = plan
        self.slots = 1
        self.deadline = plan.started + plan.seconds if plan.seconds else None
        self._begun: set[str] = set()

    def admits(self, budget: Budget, unfinished: Collection[Budget]) -> bool:
        """Say whether this budget's search may have jobs now. The first time that it may, give it its deadline."""
        if self.deadline is None:
            return True
        search = budget.search
        at_once = self._searches_at_once(len(unfinished))
        budget.slots = max(self.slots // at_once, 1)
        if search.id not in self._begun:
            begun = [other.search for other in unfinished if other.search.id in self._begun]
            # A search of one trial would leave its other slots idle.
            if sum(other.trials > 1 for other in begun) >= at_once:
                return False
            since = time.monotonic() if self._begun else self.plan.started
            turns = math.ceil((len(unfinished) - len(begun)) / at_once)
            seconds = (self.deadline - since) / turns if search.time_limit else search.seconds
            budget.allow(since, seconds)
            self._begun.add(search.id)
        return True

    def ends_by(self, unfinished: Collection[Budget]) -> float | None:
        """Say when these searches will have ended: at the limit, or later if even their least work takes longer."""
        if self.deadline is None or not unfinished:
            return None
        return max(self.deadline, time.monotonic() + self.least_seconds(unfinished))

    def least_seconds(self, unfinished: Collection[Budget]) -> float:
        """Share the slots out among these budgets, and estimate the time to try only each search's starting recipe."""
        at_once = self._searches_at_once(len(unfinished))
        for budget in unfinished:
            budget.slots = max(self.slots // at_once, 1)
        return sum(budget.least_seconds_left() for budget in unfinished) / at_once

    def _searches_at_once(self, searches: int) -> int:
        """Return how many of so many searches run side by side, so that each has a few slots."""
        return min(max(self.slots // _FEWEST_SLOTS, 1), searches)
