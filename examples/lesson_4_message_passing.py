"""Message passing on a six-turn dialogue: what an R-GCN layer computes, and how far it sees.

Writes lesson_4_message_passing.png.
"""

import numpy as np
from matplotlib.figure import Figure

import nnlite

turns = [
    ("A", "I got the job!", 1.0),  # speaker, words, and a made-up number for their tone
    ("B", "Wonderful!", 1.0),
    ("A", "It's abroad.", 0.0),
    ("B", "Oh no.", -1.0),
    ("A", "Come with me.", 0.5),
    ("B", "Well...", 0.0),
]
x = np.array([[tone] for _, _, tone in turns])

# Each turn hears the three before it. The relation says whose they were: 0 its own speaker's.
edges = [(j, i, int(turns[j][0] != turns[i][0])) for i in range(6) for j in range(max(0, i - 3), i)]
graph = nnlite.Graph(*np.transpose(edges), num_nodes=6)

# One weight for the turn itself, and one for each relation. Training would find them.
root, own, other = 1.0, 0.6, 0.3
layer = nnlite.RGCN(1, 1, num_relations=2, bias=False, dtype="float64")
layer.load_state_dict({"weight": [[[own]], [[other]]], "root": [[root]]})

# By hand: the mean of each relation's messages, times that relation's weight, plus the turn's own.
by_hand = root * x
for i in range(6):
    for relation, weight in enumerate([own, other]):
        senders = [j for j, target, r in edges if (target, r) == (i, relation)]
        by_hand[i] += weight * x[senders].mean() if senders else 0
y = layer(x, graph)
for (speaker, words, tone), value in zip(turns, y[:, 0], strict=True):
    print(f"{speaker}: {words:15} alone {tone:+.2f}, in context {value:+.2f}")
assert np.allclose(y, by_hand)

figure = Figure(figsize=(12, 4), layout="constrained")
picture, *maps = figure.subplots(1, 3, width_ratios=[2, 1, 1])
for j, i, relation in edges:
    gap = 20 if relation else 45  # points, to clear the words
    style = {"arrowstyle": "->", "color": f"C{relation}", "shrinkA": gap, "shrinkB": gap}
    picture.annotate("", (i, i % 2), (j, j % 2), arrowprops=style)
for i, (_, words, _) in enumerate(turns):
    picture.text(i, i % 2, words, ha="center", va="center", bbox={"fc": "white", "ec": "grey"})
picture.set(
    xlim=(-0.7, 5.6), ylim=(1.3, -0.3), yticks=[0, 1], yticklabels=["A", "B"], xlabel="turn"
)
picture.set(title="Edges: own speaker (blue), other speaker (orange)")

# The backward pass tells how much each output depends on each turn. A second layer sees further.
for ax, depth in zip(maps, (1, 2), strict=True):
    _, backward = nnlite.Sequential(*[layer] * depth).forward(x, graph)
    ax.imshow([backward(np.eye(6)[:, [i]])[:, 0] for i in range(6)], "Greens", vmin=0, vmax=1.2)
    ax.set(
        title=f"Influence after {depth} layer{'s' * (depth > 1)}",
        xlabel="from turn",
        ylabel="on turn",
    )
figure.savefig("lesson_4_message_passing.png")
