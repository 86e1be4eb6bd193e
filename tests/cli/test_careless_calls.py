import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("add barks/1.wav barks/2.wav", "give the sound's name first"),
        ("train clips --classifier svm --acoustic net", "those given are a detector's"),
        ("train clips --classifier --contexts-only", "those given are a detector's"),
        ("train clips --contexts-only --channel 0", "--channel does not go with"),
        ("train clips --features mfcc", "go with --classifier"),
    ],
)
def test_calls_that_would_make_another_model_than_was_meant(kae, tmp_path, words, message):
    status, _, messages = kae(*words.split(), "-o", tmp_path / "model")
    assert status == 2 and message in messages


@pytest.mark.parametrize(
    ("redirection", "status", "messages"),
    [(">&-", 0, ""), ("> /dev/full", 1, "kae: error: standard output: No space left on device\n")],
)
def test_standard_output_that_is_closed_or_full(toy, redirection, status, messages):
    words = ["sh", "-c", f'"$@" {redirection}', "sh", sys.executable, "-m", "kae", "segment", toy.wav]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (status, messages)
