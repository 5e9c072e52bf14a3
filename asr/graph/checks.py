"""What the kernels take on trust in a graph. Each check raises `ValueError`."""

import numpy as np

from asr.compiling import depends_on, njit
from asr.graph.layout import COUNT_MASK, DEPTH_SHIFT, EPSILON, Layout
from asr.lm.automaton import WordModel
from asr.lm.respelling import BACKOFF, START, UnitModels
from asr.store import check_array, check_names, require
from asr.text.speller import Speller
from asr.text.spelling import TALLIES

INTEGERS, FLOATS = [np.int32, np.int64], [np.float32, np.float64]
LEAST_COST = -1e9  # a comparison with it also finds a NaN


def check_layout(layout: Layout, columns: int, words: int, units: int) -> None:
    rows, states = layout.rows, layout.states
    check_array("rows", rows, rows.dtype, None)
    check_array("words", layout.words, np.int32, len(rows), within=range(-1, words))
    check_array("states", states, np.uint32, None, within=range(len(rows)))
    check_costs("final_costs", layout.final_costs, len(states))
    require(len(states) and states[0] == 0, "it has no start state")
    require(type(columns) is int and 0 < columns <= EPSILON, "columns is out of range")
    wrong = first_wrong_state(rows, states, columns, units)
    require(wrong < 0, f"rows has a value out of range in state {wrong}")


@njit(cache=True, nogil=True)
@depends_on("asr.graph.layout")
def first_wrong_state(rows: np.ndarray, states: np.ndarray, columns: int, units: int) -> int:
    """Or −1. Arcs must lead to head rows, and epsilon arcs to deeper ones."""
    is_head = np.zeros(len(rows) // 8 + 1, np.uint8)  # as bits, it stays in the processor's cache
    for state in states:
        is_head[state >> 3] |= 1 << (state & 7)
    for number in range(len(states)):
        first = np.int64(states[number]) + 1
        end = np.int64(states[number + 1]) if number + 1 < len(states) else len(rows)
        head = rows[first - 1]
        middle = first + np.int64(head.target & COUNT_MASK)
        if middle + head.extra != end or head.column >= columns or not head.cost > LEAST_COST:
            return number
        for arc in range(first, end):
            row = rows[np.uint32(arc)]
            if row.target >= len(rows) or not is_head[row.target >> 3] >> (row.target & 7) & 1:
                return number
            if row.extra >> 1 > units or not row.cost > LEAST_COST:
                return number
            if arc < middle:
                if row.column >= columns:
                    return number
            elif row.column != EPSILON or (
                rows[row.target].target >> DEPTH_SHIFT <= head.target >> DEPTH_SHIFT
            ):
                return number
    return -1


def check_word_model(name: str, model: WordModel) -> None:
    own = model.automaton
    states, arcs = len(own.final_costs), len(own.words)
    require(type(own.start) is int and 0 <= own.start < states, f"{name}_start is out of range")
    check_offsets(f"{name}_offsets", own.offsets, states, arcs)
    check_array(f"{name}_words", own.words, INTEGERS, arcs, within=range(len(model.words)))
    check_array(f"{name}_targets", own.targets, INTEGERS, arcs, within=range(states))
    check_array(f"{name}_backoff_states", own.backoff_states, INTEGERS, states)
    require((own.backoff_states < np.arange(states)).all(), f"{name} backs off without end")
    check_costs(f"{name}_costs", own.costs, arcs)
    check_costs(f"{name}_backoff_costs", own.backoff_costs, states)
    check_costs(f"{name}_final_costs", own.final_costs, states)


def check_speller(speller: Speller) -> None:
    if not (model := speller.model):
        return
    texts = [text for letter, phones in model.graphones for text in (letter, *phones)]
    check_names("speller_tables", [*texts, *speller.codes.values(), *speller.known.values()])
    own, nodes, edge = model.ngrams, len(model.ngrams.token), len(model.graphones)
    check_array("speller_token", own.token, INTEGERS, nodes, within=range(edge + 1))
    check_offsets("speller_children", own.children, nodes, nodes)
    check_array("speller_suffix", own.suffix, INTEGERS, nodes, within=range(nodes))
    require((own.suffix[1:] < np.arange(1, nodes)).all(), "speller backs off without end")
    require(nodes > edge + 1, "speller lacks a unigram")
    starts = own.children[:-1] - 1  # of each node's children; only there may the token fall
    rises = np.append(np.diff(own.token) > 0, True)
    rises[starts] = True
    require(rises.all(), "speller_token is out of order")
    check_array("speller_tallies", model.tallies, INTEGERS, edge, TALLIES, within=range(TALLIES))
    check_costs("speller_tally_costs", model.tally_costs, TALLIES)
    check_costs("speller_cost", own.cost, nodes)
    check_costs("speller_backoff", own.backoff, nodes)


def check_unit_costs(name: str, models: UnitModels) -> None:
    try:
        tables = models.tables
        costs = [cost for table in tables.values() for cost in table.values()]
        is_whole = {START, BACKOFF} <= tables.keys() and all(own > LEAST_COST for own in costs)
    except (ValueError, TypeError, AttributeError):
        is_whole = False
    require(is_whole, f"{name} is not a table of costs")


def check_offsets(name: str, offsets: np.ndarray, owners: int, items: int) -> None:
    check_array(name, offsets, INTEGERS, owners + 1)
    is_sorted = offsets[0] >= 0 and (offsets[1:] >= offsets[:-1]).all() and offsets[-1] == items
    require(is_sorted, f"{name} has a value out of range")


def check_costs(name: str, costs: np.ndarray, count: int) -> None:
    check_array(name, costs, FLOATS, count)
    require(costs.min(initial=0) > LEAST_COST, f"{name} has a value that is no cost")
