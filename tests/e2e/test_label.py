"""Tests `sentally label` in a pseudo-terminal, on real Kafka."""

import getpass
import io
import os
import re
import signal
import subprocess
import sys

import pexpect
import pytest

from support.audit import AuditTopics, audit_reviews

PAGE_DOWN = "\x1b[6~"


@pytest.fixture
def topics(bootstrap):
    return AuditTopics(bootstrap)


def heed_ctrl_c():
    """Tests that a script starts in the background ignore SIGINT, and so would the command."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def start_labeler(topics):
    screens = []

    def spawn(*arguments, **variables):
        environment = os.environ | topics.environment | {"TERM": "xterm"} | variables
        command = ["-m", "sentally", "label", *arguments]
        options = {"env": environment, "encoding": "utf-8", "timeout": 30, "preexec_fn": heed_ctrl_c}
        screens.append(pexpect.spawn(sys.executable, command, **options))
        screens[-1].logfile_read = io.StringIO()
        return screens[-1]

    yield spawn
    for screen in screens:
        screen.close(force=True)


def press(screen, key, then):
    screen.send(key)
    screen.expect_exact(then)


def test_label_skip_and_undo_send_what_was_shown(topics, start_labeler):
    topics.offer(*audit_reviews(3))
    screen = start_labeler()
    screen.expect_exact("review number 0.")
    press(screen, "u", then="Nothing to undo")
    press(screen, "1", then="review number 1.")
    press(screen, "u", then="review number 0.")
    press(screen, "2", then="review number 1.")
    press(screen, "s", then="review number 2.")
    press(screen, "u", then="review number 1.")
    press(screen, "1111", then="review number 2.")
    press(screen, "s", then="The queue is empty")
    topics.offer({"id": "late", "text": "a late arrival", "audit": False})
    screen.expect_exact("a late arrival")
    press(screen, "q", then="2 labelled, 1 skipped.")

    me = {"labeler": getpass.getuser()}
    assert screen.wait() == 0
    assert topics.feedback() == [
        {"id": "r0", "text": "review number 0.", "audit": True, "label": "negative"} | me,
        {"id": "r0", "label": None} | me,
        {"id": "r0", "text": "review number 0.", "audit": True, "label": "positive"} | me,
        {"id": "r1", "text": "review number 1.", "audit": False, "label": "negative"} | me,
    ]


def test_two_labelers_share_one_partition_and_a_killed_one_resumes(topics, start_labeler):
    topics.offer(*audit_reviews(4))
    first = start_labeler("--labeler", "first")
    first.expect_exact("review number 0.")
    second = start_labeler("--labeler", "second")
    second.expect_exact("review number 1.")
    press(first, "1", then="review number 2.")
    first.kill(signal.SIGKILL)
    press(second, "2", then="review number 3.")
    press(second, "2", then="The queue is empty")

    first = start_labeler("--labeler", "first")
    first.expect_exact("review number 2.")
    press(first, "1", then="The queue is empty")
    press(first, "\x03", then="1 labelled, 0 skipped.")

    sent = [(message["id"], message["labeler"]) for message in topics.feedback()]
    assert sent == [("r0", "first"), ("r1", "second"), ("r3", "second"), ("r2", "first")]


def test_a_long_review_with_escapes_and_markup_is_shown_as_text_and_sent_whole(topics, start_labeler):
    text = "\x1b]0;title\x07 [bold]loud[/bold] [/] :smile: \x9b2J\n" + "more\n" * 20 + "the end"
    topics.offer({"id": "\x1b[5m[red]", "text": text, "audit": True})
    screen = start_labeler(SENTALLY_MODEL__LABELS="a,b,c,d,e,f")
    screen.expect_exact(r"\x1b]0;title\x07 [bold]loud[/bold] [/] :smile: \x9b2J")
    press(screen, PAGE_DOWN, then="the end")
    press(screen, "3", then="The queue is empty")

    assert not any(code in screen.logfile_read.getvalue() for code in ("\x1b]0", "\x07", "\x9b", "\x1b[5m"))
    assert [(message["text"], message["label"]) for message in topics.feedback()] == [(text, "c")]


def test_it_draws_at_the_windows_size_and_takes_no_key_while_no_review_is_shown(topics, start_labeler):
    topics.offer(*audit_reviews(2))
    screen = start_labeler(COLUMNS="250", LINES="90")
    screen.expect_exact("review number 0.")
    press(screen, "s", then="review number 1.")
    first_frame = screen.logfile_read.getvalue().split("\x1b[H")[2]
    lines = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", first_frame).split("\r\n")
    assert (len(lines), max(map(len, lines))) == screen.getwinsize()

    screen.setwinsize(3, 80)
    screen.expect_exact("Enlarge the window")
    screen.send("1")
    press(screen, "q", then="0 labelled, 1 skipped.")
    assert topics.feedback() == []


def test_a_terminal_that_would_stay_blank_is_refused(start_labeler):
    start_labeler(TERM="dumb").expect_exact("needs a terminal")


def test_without_a_terminal_it_says_so():
    done = subprocess.run([sys.executable, "-m", "sentally", "label"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "needs a terminal" in done.stderr
