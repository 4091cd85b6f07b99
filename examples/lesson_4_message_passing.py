# %% [markdown]
# # 4. Message passing in a dialogue
#
# "Well..." can be glad or sad: it depends on what was said before, and by whom. A relational graph
# convolution (R-GCN) gives each turn that context. We compute one by hand on six turns, each of
# which is a single made-up number for its tone.

# %%
# %matplotlib inline
import numpy as np
from matplotlib.figure import Figure

import nnlite

turns = [
    ("A", "I got the job!", 1.0),
    ("B", "Wonderful!", 1.0),
    ("A", "It's abroad.", 0.0),
    ("B", "Oh no.", -1.0),
    ("A", "Come with me.", 0.5),
    ("B", "Well...", 0.0),
]
speakers, words, tones = zip(*turns, strict=True)
x = np.array(tones)[:, None]  # (nodes, features)

# %% [markdown]
# ## The graph
#
# Each turn is a node, and hears the three turns before it along *edges*. An edge has a kind, its
# *relation*: here, whether it comes from the turn's own speaker or from the other.

# %%
OWN, OTHER = 0, 1
edges = []
for target in range(6):
    for source in range(max(0, target - 3), target):
        relation = OWN if speakers[source] == speakers[target] else OTHER
        edges.append((source, target, relation))
graph = nnlite.Graph(*np.transpose(edges), num_nodes=6)

figure = Figure(figsize=(8, 3), layout="constrained")
ax = figure.subplots()
for source, target, relation in edges:
    gap = 45 if relation == OWN else 20  # points, to clear the words
    style = {"arrowstyle": "->", "color": f"C{relation}", "shrinkA": gap, "shrinkB": gap}
    ax.annotate("", (target, target % 2), (source, source % 2), arrowprops=style)
for i in range(6):
    ax.text(i, i % 2, words[i], ha="center", va="center", bbox={"fc": "white", "ec": "grey"})
ax.set(xlim=(-0.7, 5.6), ylim=(1.3, -0.3), yticks=[0, 1], yticklabels=["A", "B"], xlabel="turn")
ax.set_title("Edges from the own speaker (blue) and the other (orange)")
figure.savefig("lesson_4_graph.png")
figure

# %% [markdown]
# ## The layer
#
# For each relation $r$, a node takes the mean of its senders $N_r(i)$ and multiplies it by that
# relation's weight. It adds these messages to its own value, times the root weight $W_0$.
#
# $$
# y_i = x_i W_0 + \sum_r \frac{1}{|N_r(i)|} \sum_{j \in N_r(i)} x_j W_r
# $$
#
# With one feature, each weight is one number. Training would find them; we choose them.

# %%
root, weights = 1.0, {OWN: 0.6, OTHER: 0.3}
by_hand = root * x
for i in range(6):
    for relation, weight in weights.items():
        senders = [source for source, target, r in edges if target == i and r == relation]
        if senders:
            by_hand[i] += weight * x[senders].mean()

layer = nnlite.RGCN(1, 1, num_relations=2, bias=False, dtype="float64")
layer.load_state_dict({"weight": [[[weights[OWN]]], [[weights[OTHER]]]], "root": [[root]]})
y = layer(x, graph)
assert np.allclose(y, by_hand)
for i in range(6):
    print(f"{speakers[i]}: {words[i]:15} alone {tones[i]:+.2f}, in context {y[i, 0]:+.2f}")

# %% [markdown]
# "Well..." has become negative, mostly through its speaker's "Oh no."
#
# ## How far it sees
#
# The backward pass tells how much each output depends on each turn. One layer sees one edge away.
# A second hears what the neighbours heard, so the last turn now depends on the first.

# %%
figure = Figure(figsize=(8, 4), layout="constrained")
for ax, depth in zip(figure.subplots(1, 2), (1, 2), strict=True):
    _, backward = nnlite.Sequential(*[layer] * depth).forward(x, graph)
    influence = [backward(np.eye(6)[:, [i]])[:, 0] for i in range(6)]
    ax.imshow(influence, "Greens", vmin=0, vmax=1.2)
    ax.set(title=f"Influence at depth {depth}", xlabel="from turn", ylabel="on turn")
figure.savefig("lesson_4_message_passing.png")
figure

# %% [markdown]
# ## Exercise
#
# Add a third relation, with the weight 0.5, by which each turn hears the one after it. What happens
# to "It's abroad."? Could this network still label a conversation while it goes on?
#
# *To check your answer:* the turn falls from +0.90 to +0.40. The influence now reaches above the
# diagonal, so each layer has to wait for one more turn.
