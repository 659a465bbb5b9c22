"""Labelled texts that need not fit in memory, and stratified parts of them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import compress, count

Batch = tuple[Sequence[str], Sequence[str]]
"""Texts, and the label of each."""

Examples = Callable[[], Iterable[Batch]]
"""Each call gives the same batches in the same order, which should be a well-mixed one."""


def deal(examples: Examples, pattern: Sequence[int], wanted: Collection[int]) -> Examples:
    """Deals each label's examples in turn to the parts that `pattern` names, and keeps the `wanted` parts.

    So every part has the same mix of labels as the whole.

    >>> examples = lambda: [(list("abcdef"), ["pos", "pos", "pos", "pos", "neg", "neg"])]
    >>> list(deal(examples, pattern=[0, 1], wanted={0})())
    [(['a', 'c', 'f'], ['pos', 'pos', 'neg'])]
    """

    def batches() -> Iterator[Batch]:
        # Labels start at different places, or the first parts would get every label's remainder.
        turns: dict[str, Iterator[int]] = defaultdict(lambda: count(len(turns) * len(pattern) // 2))
        for texts, labels in examples():
            keep = [pattern[next(turns[label]) % len(pattern)] in wanted for label in labels]
            if any(keep):
                yield list(compress(texts, keep)), list(compress(labels, keep))

    return batches


def folds(examples: Examples, k: int) -> Iterator[tuple[Examples, Examples]]:
    """Yields the training and the test examples of each of `k` stratified folds."""
    for fold in range(k):
        yield deal(examples, range(k), set(range(k)) - {fold}), deal(examples, range(k), {fold})


def split(examples: Examples, shares: Sequence[int]) -> list[Examples]:
    """Returns stratified parts in the given proportions, such as 80, 10 and 10.

    >>> examples = lambda: [(["text"] * 20, ["pos"] * 20)]
    >>> [sum(len(texts) for texts, _ in part()) for part in split(examples, [80, 10, 10])]
    [16, 2, 2]
    """
    turns = sorted(((turn + 0.5) / share, part) for part, share in enumerate(shares) for turn in range(share))
    pattern = [part for _, part in turns]
    return [deal(examples, pattern, {part}) for part in range(len(shares))]


def cut_at(batches: Iterable[Batch], marks: Collection[int]) -> Iterator[tuple[Batch, int]]:
    """Yields batches that also end after each mark, each with the number of examples so far."""
    seen = 0
    for texts, labels in batches:
        ends = sorted({mark - seen for mark in marks if seen < mark < seen + len(texts)} | {len(texts)})
        for start, end in zip([0, *ends], ends, strict=False):
            yield (texts[start:end], labels[start:end]), seen + end
        seen += len(texts)


def watched(examples: Examples, advance: Callable[[int], None]) -> Examples:
    """Returns the same examples, and calls `advance` with the size of each batch once it has been used."""

    def batches() -> Iterator[Batch]:
        for batch in examples():
            yield batch
            advance(len(batch[0]))

    return batches
