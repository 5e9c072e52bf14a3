"""A list's spoken forms as a small graph over score columns."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from asr.acoustic.tokens import WORD_START, TokenTopology
from asr.compiling import njit

END, SPACE, UNKNOWN = -1, -2, -3  # beside the symbols of forms
NODE = np.dtype(
    [
        ("parent", "i4"),
        ("symbol", "i4"),
        ("child", "i4"),
        ("sibling", "i4"),
        ("form", "i4"),  # the first that ends here, or −1
        ("spaced", "i4"),  # whether some form has a space here
    ]
)
STEP = np.dtype([("source", "i4"), ("target", "i4"), ("column", "i4"), ("spaces", "i4")])


class Trie(NamedTuple):
    """Node 0 is the root. A step may take several symbols, as a token has several letters."""

    steps: np.ndarray  # STEP[steps], sorted by source. `spaces` counts those that no form has
    offsets: np.ndarray  # int[nodes + 1]: each node's steps
    forms: np.ndarray  # int32[nodes]
    depths: np.ndarray  # int32[nodes], in symbols
    firsts: np.ndarray  # int32[forms]: the first form with the same symbols


class Tokens(NamedTuple):
    """A CTC model's tokens by their letters, read backwards."""

    symbols: np.ndarray  # int32[code points]: each letter's symbol
    table: np.ndarray  # int32[states, symbols]: the next state, or 0
    columns: np.ndarray  # int32[states, 2]: the token inside a word, and at its start; or −1
    longest: int


@lru_cache(maxsize=4)
def tokens_of(topology: TokenTopology) -> Tokens:
    written = {
        token: token.lower().strip(WORD_START + topology.delimiter) for token in topology.phone_ids
    }
    letters = sorted({*"".join(written.values())})
    symbols = np.full(max(map(ord, [*letters, " "])) + 2, UNKNOWN, np.int32)
    symbols[[*map(ord, letters), ord(" "), ord("\n")]] = [*range(len(letters)), SPACE, END]
    suffixes = sorted({own[i:] for own in written.values() for i in range(len(own) + 1)})
    states = {suffix: state for state, suffix in enumerate(suffixes)}
    table, columns = (
        np.zeros((len(states), len(letters)), np.int32),
        np.full((len(states), 2), -1, np.int32),
    )
    for suffix in suffixes[1:]:
        table[states[suffix[1:]], symbols[ord(suffix[0])]] = states[suffix]
    for token, own in written.items():
        columns[states[own], int(own != token.lower())] = topology.phone_ids[token]
    return Tokens(symbols, table, columns, max(map(len, suffixes)))


def letter_symbols(forms: Sequence[str], tokens: Tokens) -> np.ndarray:
    points = np.frombuffer("\n".join([*forms, ""]).encode("utf-32-le"), np.uint32)
    return tokens.symbols.take(points, mode="clip")


def letter_trie(symbols: np.ndarray, tokens: Tokens) -> Trie:
    """Every way to write the forms in tokens, with spaces anywhere."""
    nodes, firsts = grow(symbols)
    return index_steps(nodes, token_steps(nodes, tokens), firsts)


def state_trie(columns: np.ndarray) -> Trie:
    """int32[n]: for each form, the columns of its states and then END."""
    nodes, firsts = grow(columns)
    steps = np.zeros(len(nodes) - 1, STEP)
    steps["source"], steps["column"] = nodes["parent"][1:], nodes["symbol"][1:]
    steps["target"] = np.arange(1, len(nodes))
    return index_steps(nodes, steps, firsts)


@njit(cache=True, nogil=True)
def grow(symbols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """NODE[nodes] for forms that each finish with END, and `Trie.firsts`."""
    firsts = np.empty(len(symbols), np.int32)
    nodes, count, at, form = np.zeros(len(symbols) + 1, NODE), 1, 0, 0
    nodes[0].form, nodes[0].spaced = -1, 1
    for symbol in symbols:
        if symbol == END:
            nodes[at].form = form if nodes[at].form < 0 else nodes[at].form
            firsts[form], at, form = nodes[at].form, 0, form + 1
        elif symbol == SPACE:
            nodes[at].spaced = 1
        else:
            child = nodes[at].child
            while child and nodes[child].symbol != symbol:
                child = nodes[child].sibling
            if not child:
                child, count = count, count + 1
                new = nodes[child]
                new.parent, new.symbol, new.form, new.sibling = at, symbol, -1, nodes[at].child
                nodes[at].child = child
            at = child
    return nodes[:count], firsts[:form]


@njit(cache=True, nogil=True)
def token_steps(nodes: np.ndarray, tokens: Tokens) -> np.ndarray:
    """STEP[n]: into each node, every token that ends there. A bare space stays where it is."""
    steps, count = np.empty(2 * (tokens.longest + 1) * len(nodes), STEP), 0  # mostly never touched
    for target in range(len(nodes)):
        source, state = np.int64(target), np.int64(0)
        while True:
            for starts in range(2):
                if tokens.columns[state, starts] >= 0:
                    step, after = steps[count], source == target and nodes[source].form >= 0
                    step.source, step.target = source, target
                    step.column = tokens.columns[state, starts]
                    step.spaces = starts and not (nodes[source].spaced or after)
                    count += 1
            state = np.int64(tokens.table[state, nodes[source].symbol] if source else 0)
            source = np.int64(nodes[source].parent)
            if not state:
                break
    return steps[:count]


@njit(cache=True, nogil=True)
def index_steps(nodes: np.ndarray, steps: np.ndarray, firsts: np.ndarray) -> Trie:
    ends, depths = np.zeros(len(nodes) + 2, np.int32), np.zeros(len(nodes), np.int32)
    forms, ordered = np.empty(len(nodes), np.int32), np.empty(len(steps), STEP)
    for node in range(len(nodes)):
        depths[node], forms[node] = depths[nodes[node].parent] + (node > 0), nodes[node].form
    for step in steps:
        ends[step.source + 2] += 1
    offsets = ends.cumsum()
    for step in steps:
        ordered[offsets[step.source + 1]] = step
        offsets[step.source + 1] += 1
    return Trie(ordered, offsets[:-1], forms, depths, firsts)
