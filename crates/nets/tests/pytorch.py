"""Writes pytorch.jsonl: the outputs and gradients that PyTorch gives for small recurrent networks."""

import json
from pathlib import Path

import torch

ROWS = [[1, 2, 0, 3, 4, 1], [2, 2], [4, 0, 3, 1, 2, 4, 1, 1, 3, 0], [3, 1, 2, 0]]
VOCABULARY, SLOTS, EMBEDDING, HIDDEN, LAYERS = 5, 2, 2, 2, 2


def matrices(kind, table, recurrent, output, read):
    """The weights or gradients in weakspot's layout, where a GRU's candidate gate comes first."""
    found = [read(table.weight)]
    for input_weights, weights, input_bias, bias in recurrent.all_weights:
        if "gru" in kind.lower():
            biases = torch.cat([read(input_bias).roll(HIDDEN), read(bias)[2 * HIDDEN :]])
            found += [read(input_weights).roll(HIDDEN, 0).T, read(weights).T, biases]
        else:
            found += [read(input_weights).T, read(weights).T, read(input_bias)]
    found += [read(output.weight), read(output.bias)]
    return [[round(value, 7) for value in matrix.flatten().tolist()] for matrix in found]


def case(kind):
    both = kind.startswith("B")
    layer = torch.nn.LSTM if "lstm" in kind.lower() else torch.nn.GRU
    table = torch.nn.Embedding(VOCABULARY, EMBEDDING, padding_idx=0)
    recurrent = layer(SLOTS * EMBEDDING, HIDDEN, LAYERS, bidirectional=both)
    output = torch.nn.Linear(HIDDEN * (1 + both), 1)
    with torch.no_grad():
        # weakspot has one bias a gate, and adds 1 to that of the gate that keeps the memory.
        for *_, bias in recurrent.all_weights:
            bias[: 4 * HIDDEN if layer is torch.nn.LSTM else 2 * HIDDEN] = 0
            bias[HIDDEN : 2 * HIDDEN] = 1
    steps = [table(torch.tensor(row)).view(-1, SLOTS * EMBEDDING) for row in ROWS]
    log_odds = torch.cat([output(recurrent(row)[0].amax(0)) for row in steps])
    (log_odds * (1 - 0.4 * torch.arange(len(ROWS)))).sum().backward()
    return {
        "kind": kind,
        "rows": ROWS,
        "log_odds": log_odds.tolist(),
        "weights": matrices(kind, table, recurrent, output, lambda tensor: tensor.detach()),
        "gradients": matrices(kind, table, recurrent, output, lambda tensor: tensor.grad),
    }


torch.manual_seed(1)
lines = [json.dumps(case(kind), separators=(",", ":")) for kind in ["Lstm", "Blstm", "Gru", "Bgru"]]
Path(__file__).with_suffix(".jsonl").write_text("\n".join(lines) + "\n")
