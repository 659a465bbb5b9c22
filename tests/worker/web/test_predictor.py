import pytest

from sentally.demo.examples import split_sample
from sentally.messages.predictions import encode_predictions
from sentally.web.predictor import encode_one
from sentally_model import Model, Recipe


@pytest.mark.parametrize("labels", [("negative", "positive"), ("negative", "neutral", "positive")])
def test_one_prediction_is_encoded_exactly_as_in_a_batch(labels):
    examples, model = split_sample(), Model(Recipe(labels=labels))
    model.learn([it.text for it in examples.queued], [it.label for it in examples.queued])
    texts = [it.text for it in examples.held_out] + ["", "qwzx", "awful and broken, " * 50]
    predicted = model.predict(texts)
    in_a_batch = encode_predictions(predicted, predicted.uncertain(0.7), model_version=3).tolist()
    assert [encode_one(model.predict([text])[0], 0.7, 3) for text in texts] == in_a_batch
