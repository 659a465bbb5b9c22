"""Conditions that the model's user has to fix. Their messages name the cause and hold no review text."""


class ModelError(Exception):
    """The base of every error that is meant for a person to read."""


class BadRecipe(ModelError, ValueError):
    """A model setting cannot work, or a word list that it names cannot be read."""


class BadExamples(ModelError, ValueError):
    """Texts and labels do not pair up, or a label is not one of the model's."""


class NotLearned(ModelError, ValueError):
    """Something is to be unlearned that the model does not hold. The model is left as it was."""


class BadModelFile(ModelError):
    """A model file is missing, damaged, not a model file, or cannot be written."""


class NewerModelFile(BadModelFile):
    """A model file was written by a later release."""


class BadConstants(ModelError, ValueError):
    """Constants are malformed, or belong to a model with other labels or another preset."""


class UnknownWord(ModelError, ValueError):
    """The model cannot tell about a word: it is not one of its features, or the model keeps no spellings."""
