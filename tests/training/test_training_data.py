import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kae.audio import read_audio, write_audio
from kae.corpus.reading import read_training_data
from kae.data import DataDir, Utterance
from kae.errors import KaeError
from kae.events import Event
from kae.labels import write_labels
from kae.spans.events import covered, flatten, within
from kae.training.choices import choose_settings
from kae.training.sets import training_set


def spans(data):
    return [[(round(e.onset, 2), round(e.offset, 2), e.label) for e in r.events] for r in data.recordings]


@pytest.mark.parametrize("ending", ["txt", "csv", "TextGrid", "selections.txt", "json", "ctm", "srt"])
def test_label_files_beside_the_recordings_equal_one_table(toys, scenes, tmp_path, ending):
    for name, events in toys.write_scenes(tmp_path).items():
        write_labels(tmp_path / name.replace("wav", ending), {name: events})
    assert np.allclose(
        *([span[:2] for own in spans(read_training_data(folder)) for span in own] for folder in (tmp_path, scenes)),
        atol=0.011,
    )


def test_a_kaldi_directory_equals_one_table(toys, scenes, tmp_path):
    truth = toys.write_scenes(tmp_path / "audio")
    utterances = [
        Utterance(f"{name}-{n}", name, e.onset, e.offset, e.label, name)
        for name, events in truth.items()
        for n, e in enumerate(events)
    ]
    DataDir({name: tmp_path / "audio" / name for name in truth}, utterances).write(tmp_path / "data")
    assert spans(read_training_data(tmp_path / "data")) == spans(read_training_data(scenes))


def test_a_table_of_any_name_finds_its_audio_in_subfolders(toys, scenes, tmp_path):
    write_labels(tmp_path / "meta/strong.csv", toys.write_scenes(tmp_path / "audio"))
    assert spans(read_training_data(tmp_path)) == spans(read_training_data(scenes))


def test_a_faulty_table_does_not_turn_its_audio_folder_into_a_class(toys, tmp_path):
    toys.write_scenes(tmp_path / "audio", 1)
    (tmp_path / "strong.csv").write_text("filename,onset,offset,event_label\ntake0.wav,3,2,beep\n")
    with pytest.raises(KaeError, match="before it starts"):
        read_training_data(tmp_path)


def test_a_model_beside_the_data_is_no_label_file(toys, tmp_path):
    toys.write_scenes(tmp_path, 1)
    (tmp_path / "take0.txt").write_text("1\t1.5\tbeep\n")
    shutil.copytree(Path(__file__).parent / "stored/mlp", tmp_path / "model")
    assert spans(read_training_data(tmp_path)) == [[(1, 1.5, "beep")]]


def test_an_empty_label_file_is_no_events_and_a_missing_one_is_no_labels(toys, tmp_path, caplog):
    toys.write_scenes(tmp_path, 3)
    (tmp_path / "take0.txt").write_text("1\t1.5\tbeep\n")
    (tmp_path / "take1.txt").write_text("")
    data = read_training_data(tmp_path)
    assert spans(data) == [[(1, 1.5, "beep")], []]
    assert [span.label for span in data.filled.exclusive_events["take1.wav"]] == ["background"]
    assert "left out take2.wav" in caplog.text


def test_regions_limit_the_labels_and_the_background(toys, tmp_path, caplog):
    toys.write_scenes(tmp_path, 1)
    (tmp_path / "take0.txt").write_text("1\t2\tbeep\n5\t6\tbeep\n")
    (tmp_path / "regions.tsv").write_text("filename\tonset\toffset\ntake0.wav\t1.5\t3\n")
    data = read_training_data(tmp_path)
    assert data.filled.exclusive_events["take0.wav"] == [Event(1.5, 2, "beep"), Event(2, 3, "background")]
    assert "1 labels that lie outside its regions" in caplog.text


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("take0.wav\t3\t2\tbeep", r"events.tsv:3: the event ends at 2 s, before it starts"),
        ("take0.wav\t100\t101\tbeep", r"take0.wav: ends at .* 'beep' from 100 to 101"),
        ("take0.wav\t5\t101\tbeep", r"take0.wav: ends at .* 'beep' from 5 to 101"),
        ("gone.wav\t1\t2\tbeep", r"events.tsv: labels the recording 'gone.wav', which is missing"),
    ],
)
def test_impossible_labels_are_refused(toys, tmp_path, row, complaint):
    toys.write_scenes(tmp_path, 1)
    (tmp_path / "events.tsv").write_text(f"filename\tonset\toffset\tevent_label\ntake0.wav\t1\t2\tbeep\n{row}\n")
    with pytest.raises(KaeError, match=complaint):
        read_training_data(tmp_path)


def test_faults_are_skipped_only_on_request_and_aloud(toys, tmp_path, caplog):
    toys.write_clips(tmp_path, ["beep"])
    (tmp_path / "beep/broken.wav").write_text("not audio")
    with pytest.raises(KaeError, match="broken"):
        read_training_data(tmp_path)
    assert len(read_training_data(tmp_path, skip_bad=True).recordings) == 3
    assert "broken.wav" in caplog.text


def test_untidy_class_folders_give_the_tidy_result_with_warnings(toys, tmp_path, caplog):
    toys.write_clips(tmp_path, ["beep", "rise", "noise"])
    (tmp_path / "Beep").mkdir()
    shutil.move(tmp_path / "beep/2.wav", tmp_path / "Beep")
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("Recorded on Monday.\n")
    (tmp_path / "rise/cover.jpg").write_bytes(b"\xff\xd8")
    (tmp_path / "rise/._0.wav").write_bytes(b"\0\5")
    shutil.copy(tmp_path / "rise/0.wav", tmp_path / "loose.wav")
    for folder in ("rise", "mute"):
        write_audio(tmp_path / folder / "zeros.wav", np.zeros(800), toys.rate)
    data = read_training_data(tmp_path)
    assert (data.effects, data.backgrounds, len(data.recordings)) == (["beep", "rise"], ["noise"], 9)
    for word in ("'Beep' as 'beep'", "empty: left out", "cover.jpg", "loose.wav", "zeros.wav", "'mute' is left out"):
        assert word in caplog.text


def test_named_backgrounds_replace_the_usual_ones(toys, tmp_path):
    toys.write_clips(tmp_path, ["beep", "noise", "buzz"], 1)
    assert read_training_data(tmp_path, ["Buzz"]).effects == ["beep", "noise"]
    with pytest.raises(KaeError, match="the nearest is 'buzz'"):
        read_training_data(tmp_path, ["buz"])


def test_copies_of_a_file_share_their_source(toys, tmp_path):
    toys.write_clips(tmp_path, ["beep"], 2)
    shutil.copy(tmp_path / "beep/0.wav", tmp_path / "beep/copy.wav")
    assert [r.source for r in read_training_data(tmp_path).recordings] == ["beep/0.wav", "beep/1.wav", "beep/0.wav"]


@pytest.mark.parametrize(("hertz", "seconds", "rate", "hop"), [(900, 1.2, 16000, 0.016), (11000, 0.07, 32000, 0.001)])
def test_the_rate_and_the_hop_follow_the_sounds(tmp_path, hertz, seconds, rate, hop):
    write_audio(tmp_path / "a/0.wav", 0.5 * np.sin(2 * np.pi * hertz * np.arange(48000 * seconds) / 48000), 48000)
    features = choose_settings(read_training_data(tmp_path), {})["features"]
    assert (features["rate"], features["hop"]) == (rate, hop)


EVENTS = st.lists(
    st.builds(
        lambda a, n, label: Event(a, a + n, label), st.integers(0, 30), st.integers(1, 12), st.sampled_from("abz")
    )
)


@given(EVENTS.map(lambda events: list({event.label: event for event in events}.values())))
def test_an_effect_wins_over_a_background_and_else_the_shorter(events):
    flat = flatten(events, ["z"])
    for time in np.arange(45) + 0.5:
        sounding = sorted((e.label == "z", e.duration, e.label) for e in events if e.onset < time < e.offset)
        assert [e.label for e in flat if e.onset < time < e.offset] == [label for *_, label in sounding[:1]]


@given(EVENTS, EVENTS)
def test_flat_events_within_regions_cover_the_common_time_once(events, regions):
    parts = within(flatten(events), flatten(regions))
    for time in np.arange(45) + 0.5:
        covers = [sum(e.onset < time < e.offset for e in own) for own in (parts, events, regions)]
        assert covers[0] == all(covers[1:])


@given(EVENTS, EVENTS, st.booleans())
def test_covered_time_equals_a_count_of_seconds(events, others, same_label):
    def is_covered(event, time):
        return any(o.onset < time < o.offset and (o.label == event.label or not same_label) for o in others)

    expected = [sum(is_covered(event, time + 0.5) for time in range(event.onset, event.offset)) for event in events]
    assert covered(events, others, same_label=same_label).tolist() == expected


def test_overlaps_stay_in_the_record_and_are_resolved_for_the_search(toys, tmp_path):
    toys.write_scenes(tmp_path, 1)
    (tmp_path / "take0.txt").write_text("1\t4\trise\n2\t3\tbeep\n")
    data = read_training_data(tmp_path)
    assert data.recordings[0].events == [Event(1, 4, "rise"), Event(2, 3, "beep")]
    assert data.exclusive_events["take0.wav"] == [Event(1, 2, "rise"), Event(2, 3, "beep"), Event(3, 4, "rise")]
    whole = read_audio(tmp_path / "take0.wav", 8000)
    assert np.array_equal(np.concatenate([clip.samples for clip in data.clips(8000)]), whole[8000:32000])
    assert data.only(data.examples[1:2]).exclusive_events["take0.wav"] == [Event(2, 3, "beep")]


def test_a_recording_that_the_contexts_do_not_name_is_unlabelled(scenes, tmp_path):
    data = shutil.copytree(scenes, tmp_path / "data")
    (data / "contexts.tsv").write_text("filename\tonset\toffset\tevent_label\ntake0.wav\t1\t5\tbusy\ntake1.wav\n")
    recordings = training_set(read_training_data(data), 8000, tmp_path / "audio").recordings
    assert [each.contexts for each in recordings] == [[Event(1, 5, "busy")], [], None, None]


def test_labels_of_a_namesake_in_another_folder_draw_a_warning(toys, tmp_path, caplog):
    events = toys.write_scenes(tmp_path / "monday", 1)["take0.wav"]
    write_labels(tmp_path / "labels/take0.txt", {"take0": events})
    read_training_data(tmp_path)
    assert not caplog.text
    (tmp_path / "labels/take0.txt").unlink()
    write_labels(tmp_path / "events.tsv", {"tuesday/take0.wav": events})
    read_training_data(tmp_path)
    assert "took 'monday/take0.wav' for the missing 'tuesday/take0.wav'" in caplog.text
