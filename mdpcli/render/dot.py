"""Graphviz DOT."""

from collections.abc import Iterable, Iterator

from mdpcli.errors import InputError
from mdpcli.model.model import Model
from mdpcli.render.text import number_text, printable

MOST_EDGES = 5000


def label(*lines: str) -> str:
    """Graphviz reads backslashes and HTML entities even inside quotes."""
    safe = (
        printable(t).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for t in lines
    )
    return 'label="' + "\\n".join(safe) + '"'


def digraph(statements: Iterable[str]) -> bytes:
    return "\n".join(
        ["digraph {", "  rankdir=LR;", *(f"  {s};" for s in statements), "}\n"]
    ).encode()


def model_graph(model: Model) -> bytes:
    """States are ellipses, doubled if terminal and bold at the start; a dot is nature's choice."""
    if model.n_transitions + model.n_states > MOST_EDGES:
        raise InputError(
            f"the model is too large to draw; the limit is {MOST_EDGES:,} states and transitions"
        )
    return digraph(_statements(model))


def _statements(model: Model) -> Iterator[str]:
    def text(value: object) -> str:
        return number_text(value, 4)

    for state, name in enumerate(model.states):
        value = model.signed(model.terminal_value[state])
        style = ", peripheries=2" if model.is_terminal[state] else ""
        style += ", style=bold" if model.start[state] else ""
        yield f"s{state} [{label(name, *[text(value)] * bool(value))}{style}]"
    for pair in range(model.n_pairs):
        source, words = f"s{model.pair_state[pair]}", [model.actions[model.pair_action[pair]]]
        outcomes = model.outcomes(pair)
        if len(outcomes) > 1:
            yield f"p{pair} [shape=point]"
            yield f"{source} -> p{pair} [{label(*words)}, arrowhead=none]"
        for outcome in outcomes:
            if len(outcomes) > 1:
                source, words = f"p{pair}", [text(model.probability[outcome])]
            amount = model.signed(model.reward[outcome])
            paid = [f"{model.word} {text(amount)}"] * bool(amount)
            yield f"{source} -> s{model.next_state[outcome]} [{label(*words, *paid)}]"
