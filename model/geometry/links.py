"""Choosing each vertex's successor, so that the links close into rings."""

import numpy as np


def best_successors(scores: np.ndarray) -> np.ndarray:
    """The permutation with the highest total of directed scores, which always closes into rings."""
    favourites = scores.argmax(axis=1)
    if len(set(favourites.tolist())) == len(favourites):
        return favourites
    gains = scores.astype(float) - scores.diagonal()[:, None]
    for via in range(len(scores)):  # Floyd-Warshall: the diagonal ends above zero only if some cycle of trades gains
        gains = np.maximum(gains, gains[:, via, None] + gains[via]).clip(max=1e30)
    if gains.diagonal().max() <= 0:
        return np.arange(len(scores))
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    return linear_sum_assignment(scores, maximize=True)[1]


def closed_successors(scores: np.ndarray) -> np.ndarray:
    """`best_successors` for every vertex at once. A cycle of under three joins another where that costs least."""
    scores = scores - 1e6 * np.eye(len(scores))
    successors = best_successors(scores)
    while len(short := min(cycles(dict(enumerate(successors.tolist()))), key=len)) < min(3, len(scores)):
        a, others = short[0], np.delete(np.arange(len(scores)), short)
        gains = scores[a, successors[others]] + scores[others, successors[a]] - scores[others, successors[others]]
        b = others[gains.argmax()]
        successors[[a, b]] = successors[[b, a]]
    return successors


def cycles(successors: dict[int, int]) -> list[list[int]]:
    """The rings of a permutation, each as its vertices in order."""
    unvisited, found = dict(successors), []
    while unvisited:
        found.append(cycle := [next(iter(unvisited))])
        while (following := unvisited.pop(cycle[-1])) != cycle[0]:
            cycle.append(following)
    return found
