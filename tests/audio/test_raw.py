from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from kae import KaeError
from kae.audio import AudioOptions, read_audio
from kae.audio.wav import raw_layout
from kae.errors import UsageError

SUBTYPES = {"u8": "PCM_U8", "S16_LE": "PCM_16", "s24le": "PCM_24", "pcm_s32le": "PCM_32", "f32le": "FLOAT"}


@pytest.mark.parametrize(("name", "subtype"), [*SUBTYPES.items(), ("alaw", "ALAW"), ("MU_LAW", "ULAW")])
def test_bare_samples_equal_those_of_a_wav(sound, tmp_path, name, subtype):
    for path in (tmp_path / "a.raw", tmp_path / "a.wav"):
        soundfile.write(path, np.column_stack([sound, sound[::-1]])[:8000], 8000, subtype)
    found = read_audio(tmp_path / "a.raw", 16000, options=AudioOptions(1, raw=f"{name},8000,2"))
    np.testing.assert_array_equal(found, read_audio(tmp_path / "a.wav", 16000, options=AudioOptions(1)))


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg"])
def test_a_file_with_a_header_is_not_heard_as_noise(sound, tmp_path, name):
    soundfile.write(tmp_path / name, sound[:1000], 16000)
    with pytest.raises(KaeError, match=f"{name}: has a header"):
        read_audio(tmp_path / name, None, options=AudioOptions(raw="s16le,16000,1"))


@pytest.mark.parametrize("text", ["s16be,16000,1", "S24_LE,48000,2", "s16le", "s16le,0,1", "s16le,16k,1", ""])
def test_a_bad_description_is_a_wrong_call(kae, toy, text):
    status, out, messages = kae("detect", "--model", toy.folder, "-", "--raw", text)
    assert (status, out) == (2, "")
    assert "such as s16le,16000,1" in messages


@given(st.sampled_from(list(SUBTYPES)), st.text("016,; -²", max_size=10))
def test_any_description_gives_a_layout_or_a_usage_error(name, numbers):
    with suppress(UsageError):
        assert min(raw_layout(f"{name},{numbers}")) > 0
