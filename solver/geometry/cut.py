"""Divide a graph in two along its cheapest boundary."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..arrays import TINY, Bools, Floats, Ints

# The flow solver counts in 32-bit integers.
_TOTAL_UNITS = 2**28


def cheapest_cut(gains: Floats, links: Ints, costs: Floats) -> Bools:
    """The nodes to choose so that their `gains` (n,), less the `costs` of the `links` (e, 2) that are cut, are most.

    It is a minimum cut between a source that feeds the nodes which gain and a sink that drains the others.
    """
    nodes = np.arange(len(gains))
    source, sink = len(gains), len(gains) + 1
    starts = np.r_[links[:, 0], links[:, 1], np.where(gains > 0, source, nodes)]
    ends = np.r_[links[:, 1], links[:, 0], np.where(gains > 0, nodes, sink)]
    capacities = np.r_[costs, costs, np.abs(gains)] * (starts != ends)
    units = np.round(capacities * _TOTAL_UNITS / (capacities.sum() + TINY)).astype(np.int32)
    graph = sparse.csr_matrix((units, (starts, ends)), shape=(sink + 1,) * 2)
    spare = (graph - csgraph.maximum_flow(graph, source, sink).flow) > 0
    return np.isin(nodes, csgraph.breadth_first_order(spare, source, return_predecessors=False))
