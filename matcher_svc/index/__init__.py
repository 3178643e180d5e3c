"""Exact top-k search by cosine and Word Mover's Distance, over items held in memory."""

from matcher_svc.index.index import Index
from matcher_svc.index.records import Entry, Match, Result, Scope
from matcher_svc.index.spatial.outlines import outline_of
from matcher_svc.index.wmd.costs import word_costs
from matcher_svc.index.wmd.solver import transport

__all__ = ["Entry", "Index", "Match", "Result", "Scope", "outline_of", "transport", "word_costs"]
