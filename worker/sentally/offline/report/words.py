"""Formats words and their probabilities."""

from typing import TYPE_CHECKING, Any

from sentally.offline.report.text import print_table
from sentally.terminal import printable, stdout

if TYPE_CHECKING:
    from sentally_model import Recipe, Word


def word_json(word: "Word") -> dict[str, Any]:
    return {
        "word": word.word,
        "counts": word.counts,
        "p_word": word.probability,
        "p_word_given_label": word.given_label,
        "p_label_given_word": word.label_given,
        "valence": word.valence,
    }


def top_words_table(label: str, words: "list[Word]") -> list[list[str]]:
    """Returns a label's top words as a table, with its header as the first row."""
    rows = [[each.word, f"{each.counts[label]:,}", f"{each.label_given[label]:.1%}"] for each in words]
    return [[label, "Count", "P(label | word)"], *rows]


def print_top_words(words: "dict[str, list[Word]]") -> None:
    for number, (label, found) in enumerate(words.items()):
        if number:
            stdout.print()
        print_table(top_words_table(label, found))


def print_words(words: "list[Word]", recipe: "Recipe") -> None:
    for word in words:
        valence = f", valence in the lexicon {word.valence:+g}" if word.valence else ""
        if not any(word.counts.values()):
            stdout.print(printable(f"{word.word}: in no example, so P(word) = 0{valence}") + "\n")
            continue
        stdout.print(printable(f"{word.word}: P(word) = {word.probability:.4g}{valence}"))
        rows = [
            [label, f"{count:,}", f"{word.given_label[label]:.4g}", f"{word.label_given[label]:.4g}"]
            for label, count in word.counts.items()
        ]
        print_table([["Label", "Count", "P(word | label)", "P(label | word)"], *rows])
        stdout.print()
    stdout.print(f"These are shares of all {'words' if recipe.preset == 'multinomial' else 'reviews'}, unsmoothed.")
