"""Every hand-set number of the default preset. `benchmarks/ablation.py` measures what each one is worth."""

from typing import NamedTuple


class Hyperparameters(NamedTuple):
    """These were chosen on training folds. They are not settings, but a model file keeps its own."""

    # Emphasis of words
    emphasis: float = 1.5
    """The factor for a word after "but" or "very"."""
    hedged_emphasis: float = 0.5
    """The factor for a word after "although" or "if"."""

    # The lexicon
    pseudo_counts: float = 4.0
    """How many examples each point of valence stands for."""
    lexicon_weight: float = 1.0
    """The factor for the lexicon's own term, beside those pseudo-counts."""
    lexicon_decay: float = 0.5
    """The share of that factor which it loses as labels arrive."""
    negated_valence: float = 0.7
    """Negation reverses a valence and weakens it by this factor: "not great" is milder than "awful"."""
    negative_valence: float = 0.87
    """The factor for negative valences, since even praise mentions a few flaws."""

    # The counts
    ngram_weight: float = 0.7
    """The factor for pairs and triples, which overlap."""
    smoothing: float = 25.0
    """What is added under each square root, so that thin evidence gives a modest score."""
    margin: float = 2.0
    """An example is a miss unless its label's score leads by this much, before it is damped for the text's length."""
    miss_lead: float = 1.03
    """A label's misses stop counting while it has this many times those of every other label."""
    mature_examples: float = 500.0
    """Misses have half their weight, and that decay is half done, once the rarer label has this many examples."""
    lone_examples: float = 10.0
    """With this many examples of one label and none of another, only the lexicon counts."""

    # Probabilities
    slope: float = 2.2
    """From a score to log odds, until the model is calibrated."""
    max_prior_ratio: float = 2.0
    """With three labels or more, the prior that comes from feedback is capped at this ratio."""
    prior_examples: float = 10.0
    """How many examples it takes to move an estimate of the curve or the class mix away from its default."""

    # Self-training
    stream_alpha: float = 1.0
    """Laplace smoothing of the self-trained counts."""
    stream_weight: float = 1.7
    """The factor for the self-trained log odds, with no labels."""
    outweighing_labels: float = 300.0
    """That factor is halved at this many labels."""
    mix_error: float = 0.4
    """How far off, in log odds, a class mix may be that no rating confirms. An imbalance this small counts half."""

    # Aspects: the weight of other clauses, beside the 1 of each clause that mentions the aspect
    next_clause: float = 0.5
    """For a neighbour in the same sentence that mentions no aspect."""
    next_sentence: float = 0.2
    """For such a neighbour in the next sentence, or after a contrast."""
    shared_opinion: float = 0.8
    """For any neighbour in the same sentence, while no clause has given a clear opinion."""
    contrast: float = 0.25
    """For the clause on the other side of a contrast, which counts with the opposite sign."""
    whole_review: float = 0.03
    """For the review as a whole."""
    aspect_adaptation: float = 0.5
    """The share of the self-trained weights that applies to aspects. They were fitted to whole reviews."""


DEFAULTS = Hyperparameters()
