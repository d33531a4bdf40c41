"""NEAT's genes, and the kernels that read them.

A genome is a row of genes in order of id: hidden nodes, then links, then zeros. An id is a hash of
what the gene is: a link's of its two ends, a node's of the link that it split. So the same
innovation gets the same id in any genome and generation, with no table to keep.

Inputs, the bias and outputs have no genes. Their ids are their numbers in the network.
"""

import numpy as np

from evocore import Array, Floats, Indices
from evocore.compiled import helper, kernel, mix

GENE = np.dtype(
    [
        ("id", np.int64),
        ("source", np.int64),
        ("target", np.int64),
        ("weight", np.float32),
        ("born", np.int32),  # the generation in which this lineage gained it
        ("delayed", np.bool_),
        ("enabled", np.bool_),
        ("activation", np.uint8),
    ]
)
FIRST_NODE, FIRST_LINK = 2**61, 2**62


@helper
def node_id(link: int, repeat: int) -> int:
    """The id of the node that splits `link` for the `repeat`-th time in one genome."""
    return FIRST_NODE + int(np.int64(mix(mix(link, 2), repeat) >> np.uint64(3)))


@helper
def link_id(source: int, target: int, delayed: bool) -> int:
    """The id of a link."""
    return FIRST_LINK + int(np.int64(mix(mix(mix(source, 3), target), delayed) >> np.uint64(2)))


@helper
def find(genes: Array, end: int, wanted: int) -> int:
    """The first place before `end` whose id is at least `wanted`, or is padding."""
    low, high = 0, end
    while low < high:
        middle = (low + high) >> 1
        if 0 < genes[np.uint64(middle)]["id"] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def extent(genes: Array) -> tuple[int, int]:
    """Where a genome's links start, which is its number of hidden nodes, and where they end."""
    hidden = end = 0
    for gene in genes:  # quicker than a bisection, whose branches no processor can predict
        if not gene["id"]:
            break
        hidden, end = hidden + (gene["id"] < FIRST_LINK), end + 1
    return hidden, end


@helper
def number(genes: Array, hidden: int, fixed: int, node: int) -> int:
    """A node's place among the `fixed` nodes followed by the genome's hidden ones."""
    return node if node < FIRST_NODE else fixed + find(genes, hidden, node)


@kernel
def name_genes(genes: Array, fixed: int, hidden: int) -> None:
    """Gives ids to `hidden` nodes followed by links, whose ends are network node numbers."""
    for place in range(hidden):
        genes[place]["id"] = node_id(place, 0)
    for gene in genes[hidden:]:
        if gene["source"] >= fixed:
            gene["source"] = genes[gene["source"] - fixed]["id"]
        if gene["target"] >= fixed:
            gene["target"] = genes[gene["target"] - fixed]["id"]
        gene["id"] = link_id(gene["source"], gene["target"], gene["delayed"])


@kernel
def measure(genomes: Array) -> Indices:
    """For each genome: its hidden nodes, its enabled links, and a hash of those links."""
    facts = np.zeros((3, len(genomes)), np.int64)
    for row, genes in enumerate(genomes):
        hidden, end = extent(genes)
        links = topology = 0
        for gene in genes[hidden:end]:
            links += gene["enabled"]
            topology += gene["enabled"] * gene["id"]
        facts[0, row], facts[1, row], facts[2, row] = hidden, links, topology
    return facts


@kernel
def express(
    genomes: Array,
    fixed: int,
    outputs: int,
    activation: Array,
    source: Array,
    target: Array,
    delayed: Array,
    weight: Array,
) -> None:
    """Fills in a batch of networks. Hidden nodes are numbered by depth, and then by id."""
    depth = np.empty(fixed + genomes.shape[1], np.int64)
    renumbered = np.arange(fixed + genomes.shape[1])
    for row, genes in enumerate(genomes):
        hidden, end = extent(genes)
        links = 0
        for place in range(hidden, end):
            gene = genes[place]
            if gene["enabled"]:
                source[row, links] = number(genes, hidden, fixed, gene["source"])
                target[row, links] = number(genes, hidden, fixed, gene["target"])
                delayed[row, links], weight[row, links] = gene["delayed"], gene["weight"]
                links += 1

        depth[fixed : fixed + hidden] = 0
        for _ in range(hidden):
            settled = True
            for link in range(links):
                start, finish = source[row, link], target[row, link]
                inner = start >= fixed and finish >= fixed and not delayed[row, link]
                if inner and depth[finish] <= depth[start]:
                    depth[finish], settled = depth[start] + 1, False
            if settled:
                break
        placed = 0
        for level in range(hidden + 1):
            for node in range(hidden if placed < hidden else 0):
                if depth[fixed + node] == level:
                    renumbered[fixed + node] = fixed + placed
                    activation[row, outputs + placed] = genes[node]["activation"]
                    placed += 1
        for link in range(links):
            source[row, link] = renumbered[source[row, link]]
            target[row, link] = renumbered[target[row, link]]


@helper
def _excess(genes: Array, others: Array) -> int:
    """The links in `genes` that `others` lacks and that are newer than all of its own."""
    newest, count = 0, 0
    for other in others:
        newest = max(newest, other["born"])
    for gene in genes:
        if gene["born"] > newest:
            place = find(others, len(others), gene["id"])
            count += place == len(others) or others[place]["id"] != gene["id"]
    return count


@kernel
def distances(
    a: Array, a_rows: Indices, b: Array, b_rows: Indices, c: tuple[float, float, float], base: int
) -> Floats:
    """(c[0]·excess + c[1]·disjoint) / N + c[2]·mean weight difference, for each pair of rows.

    N is the larger genome's links beyond `base`, plus one.
    """
    result = np.empty(len(a_rows))
    for pair in range(len(a_rows)):
        one, other = a[a_rows[pair]], b[b_rows[pair]]
        (i, i_end), (j, j_end) = extent(one), extent(other)
        one, other = one[i:i_end], other[j:j_end]
        i, j, matched, difference = 0, 0, 0, 0.0
        while i < len(one) and j < len(other):
            mine, theirs = one[np.uint64(i)], other[np.uint64(j)]
            if mine["id"] == theirs["id"]:
                difference += abs(np.float64(mine["weight"]) - theirs["weight"])
                i, j, matched = i + 1, j + 1, matched + 1
            else:
                behind = mine["id"] < theirs["id"]
                i, j = i + behind, j + (not behind)
        unmatched = len(one) + len(other) - 2 * matched
        excess = _excess(one, other) + _excess(other, one) if c[0] != c[1] else 0
        size = max(max(len(one), len(other)) - base, 0) + 1
        structure = (c[0] * excess + c[1] * (unmatched - excess)) / size
        result[pair] = structure + c[2] * difference / max(matched, 1)
    return result
