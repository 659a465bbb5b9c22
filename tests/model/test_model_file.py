import errno
import os

import pytest

from sentally_model import Model, Recipe
from sentally_model.errors import BadModelFile, NewerModelFile
from sentally_model.hyperparameters import Hyperparameters
from sentally_model.storage.atomic import atomic_write
from sentally_model.storage.sections import read_sections, write_sections


@pytest.fixture
def saved(tmp_path):
    model = Model()
    model.learn(["zingy kettle"] * 300 + ["gloopy"], ["positive"] * 300 + ["negative"])
    model.save(tmp_path / "model")
    return tmp_path / "model"


def sections_of(path):
    with path.open("rb") as file:
        return list(read_sections(file, path.name)[1])


def test_a_file_outlives_any_change_to_the_word_lists_and_hyperparameters(tmp_path, monkeypatch):
    texts, model = ["superb but gloopy", "die Hülle ist kaputt"], Model(hyperparameters=Hyperparameters(slope=0.3))
    model.learn(texts, ["positive", "negative"])
    model.save(tmp_path / "model")
    monkeypatch.setattr("sentally_model.text.word_lists._build", None)
    loaded = Model.load(tmp_path / "model")
    assert loaded.predict(texts).probabilities.tolist() == model.predict(texts).probabilities.tolist()
    loaded.unlearn(texts, ["positive", "negative"])
    assert not loaded.classifier.counts.table.any()


@pytest.mark.parametrize(("fair_sample", "share"), [(True, 0.85), (False, 0.5)])
def test_whether_the_examples_were_a_fair_sample_is_kept(tmp_path, fair_sample, share):
    model = Model()
    model.learn(["zingy"] * 900 + ["gloopy"] * 150, ["positive"] * 900 + ["negative"] * 150, fair_sample=fair_sample)
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    loaded.unlearn(["zingy"] * 50, ["positive"] * 50)
    assert loaded.constants.fitted.mix[1] == pytest.approx(share, abs=0.01)


def test_large_counts_survive(saved):
    assert Model.load(saved).word("zingy").counts == {"negative": 0, "positive": 300}


@pytest.mark.parametrize(
    ("damage", "error", "cause"),
    [
        (lambda data: b"", BadModelFile, "not a Sentally model"),
        (lambda data: b"\x80\x04pickle" + data, BadModelFile, "not a Sentally model"),
        (lambda data: data[:12], BadModelFile, "damaged"),
        (lambda data: data[:-1], BadModelFile, "damaged"),
        (lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:], BadModelFile, "damaged"),
        (lambda data: data[:8] + b"\x03" + data[9:], NewerModelFile, "upgrade"),
    ],
)
def test_unusable_file_is_refused_with_the_cause(saved, damage, error, cause):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(error, match=cause):
        Model.load(saved)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"languages": [null, "en",', b'"languages": [', "damaged"),
        (b'"margin": ', b'"margin": NaN, "old": ', "damaged"),
        (b'"balance": [', b'"balance": [[0, 0, 0, 0, 0, 0, 0], ', "damaged"),
        (b'"examples": [', b'"examples": [1, ', "damaged"),
        (b"{", b"[", "damaged"),
    ],
)
def test_file_with_a_right_checksum_and_a_wrong_header_is_refused(saved, old, new, cause):
    header, *others = sections_of(saved)
    with saved.open("wb") as file:
        write_sections(file, [header.replace(old, new), *others])
    with pytest.raises(BadModelFile, match=cause):
        Model.load(saved)


def test_missing_file_and_missing_folder_are_named(tmp_path):
    with pytest.raises(BadModelFile, match=r"nowhere.*No such file"):
        Model.load(tmp_path / "nowhere")
    with pytest.raises(BadModelFile, match=r"nowhere.*No such file"):
        Model().save(tmp_path / "nowhere" / "model")


def test_failed_save_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(BadModelFile, match="No space"):
        Model().save(saved)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (before, [saved])


def test_replaced_file_keeps_its_permissions_and_links(saved):
    saved.chmod(0o600)
    link = saved.with_name("link")
    link.symlink_to(saved)
    with atomic_write(link) as file:
        file.write(b"new")
    assert (saved.read_bytes(), saved.stat().st_mode & 0o777, link.is_symlink()) == (b"new", 0o600, True)


def test_own_word_lists_travel_in_the_file(tmp_path):
    lexicon = tmp_path / "lexicon"
    lexicon.write_text("zingy\t3\n")
    model = Model(Recipe(lexicon=str(lexicon)))
    model.save(tmp_path / "model")
    lexicon.unlink()
    loaded = Model.load(tmp_path / "model")
    assert (loaded.predict(["zingy"]).labels, loaded.recipe.fingerprint()) == (["positive"], model.recipe.fingerprint())


@pytest.mark.parametrize(
    ("spellings", "unlearns", "is_kept"), [(True, False, True), (True, True, False), (False, False, False)]
)
def test_words_are_kept_only_while_wanted(tmp_path, spellings, unlearns, is_kept):
    model = Model(spellings=spellings)
    model.learn(["hunter2"], ["negative"])
    if unlearns:
        model.unlearn(["hunter2"], ["negative"])
    model.save(tmp_path / "model")
    assert any(b"hunter2" in section for section in sections_of(tmp_path / "model")) == is_kept
