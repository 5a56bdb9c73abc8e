"""What searches tried, what they cost, and what they were worth."""

from study.reports.searches.names import search_title

__all__ = ["search_title"]
