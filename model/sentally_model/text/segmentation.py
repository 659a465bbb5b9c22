"""From tokens to the words of a text's language: finds their entries, joins compounds, and drops stop words."""

from sentally_model.compiled import Array, i64, step, u64
from sentally_model.text.identification import identify
from sentally_model.text.tokens import Tokens
from sentally_model.text.vocabulary import (
    NO_LANGUAGE,
    STOP_WORD,
    Table,
    applies_in,
    extend,
    longest_compound,
    look_up,
    may_contain,
)

_DROPPED = 2**32 - 1  # in place of the entry of a stop word, or of a token that is part of the compound before it


@step
def segment(tokens: Tokens, numbers: Array, table: Table, candidates: Array, languages: Array) -> None:
    """Rewrites the tokens in place, with each compound as one and without stop words.

    `numbers` comes with each token's first entry in any language, and leaves with its entry in the text's own. A text
    whose place in `languages` has NO_LANGUAGE is identified. `candidates` is working memory.
    """
    hashes, starts, ends, bounds = tokens
    kept, first = u64(0), u64(1)
    for text in range(len(languages)):
        end, language = u64(bounds[text + 1]), i64(languages[text])
        if language == NO_LANGUAGE:
            language, languages[text] = identify(hashes[first:end], numbers[first:end], table)
        _read_in(
            language * table.rules.by_language, hashes[first:end], ends[first:], numbers[first:], table, candidates
        )
        for at in range(first, end + u64(1)):  # with the edge after the text
            number, place = numbers[at], kept + u64(1)
            hashes[place], starts[place], ends[place], numbers[place] = hashes[at], starts[at], ends[at], number
            kept += u64(number != _DROPPED)
        bounds[text + 1], first = kept, end + u64(1)


@step
def _read_in(language: int, hashes: Array, ends: Array, numbers: Array, table: Table, candidates: Array) -> None:
    """Few tokens need a closer look. They are listed first, without a branch for the processor to guess wrongly."""
    count = u64(0)
    for at in range(u64(len(hashes))):
        entry, pair = table.entries[numbers[at]], extend(hashes[at], hashes[min(at + u64(1), u64(len(hashes) - 1))])
        candidates[count] = at
        count += u64(
            ~applies_in(entry, language) | (entry["flags"] & STOP_WORD != 0) | may_contain(table.prefixes, pair)
        )
    for candidate in candidates[:count]:
        at, number = u64(candidate), u64(numbers[candidate])
        if number != _DROPPED:
            if not applies_in(table.entries[number], language):
                number = look_up(table, hashes[at], language)
            hashes[at], number, last = longest_compound(hashes, at, number, table, language)
            numbers[at], ends[at] = _DROPPED if table.entries[number]["flags"] & STOP_WORD else number, ends[last]
            for joined in range(at + u64(1), last + u64(1)):
                numbers[joined] = _DROPPED
