import pickle
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kae.data.archives import read_archive, read_scp, write_archive
from kae.errors import KaeError

RNG = np.random.default_rng(0)
MATRICES = {
    "b": RNG.normal(size=(30, 4)).astype(np.float32),
    "a-ä": np.array([[0, 1.5], [1e-5, -3]], np.float32),
    "fortran": np.asfortranarray(RNG.normal(size=(3, 2))),
    "one-row": np.array([[1, 2]], np.float32),
}
VECTORS = {"a": np.array([0.5, 2], np.float32), "b": np.array([7.0])}
INTS = {"a": np.array([3, -1, 2**31 - 1]), "empty": np.array([], np.int32), "z": np.array([7], np.int16)}


def assert_same(found, expected, tolerance=1e-6):
    assert sorted(found) == sorted(expected)
    for key, array in expected.items():
        assert (found[key].shape, found[key].dtype.kind) == (array.shape, array.dtype.kind)
        np.testing.assert_allclose(found[key], array, atol=tolerance)


def test_round_trip_in_a_folder_with_a_space(tmp_path):
    items = MATRICES | {f"int-{key}": value for key, value in INTS.items()}
    ark, scp = tmp_path / "a b:1" / "x.ark", tmp_path / "x.scp"
    write_archive(ark, scp, items.items())
    assert_same(dict(read_archive(ark)), items, 0)
    assert_same(read_scp(scp), items, 0)
    assert list(read_scp(scp)) == sorted(items)


@pytest.mark.parametrize("mode", ["ark,scp", "ark,t,scp"])
@pytest.mark.parametrize(
    ("program", "items"), [("copy-feats", MATRICES), ("copy-vector", VECTORS), ("copy-int-vector", INTS)]
)
def test_round_trip_through_kaldi(kaldi, tmp_path, program, items, mode):
    write_archive(tmp_path / "our.ark", tmp_path / "our.scp", items.items())
    subprocess.run([kaldi(program), "scp:our.scp", f"{mode}:{tmp_path}/k.ark,k.scp"], cwd=tmp_path, check=True)
    assert_same(dict(read_archive(tmp_path / "k.ark")), items)
    assert_same(read_scp(tmp_path / "k.scp"), items)


@pytest.mark.parametrize("method", [2, 3, 5])
def test_compressed_matrices_equal_kaldis_own_expansion(kaldi, tmp_path, method):
    write_archive(tmp_path / "our.ark", None, MATRICES.items())
    compress = ["--compress", f"--compression-method={method}"]
    for words in ([*compress, "ark:our.ark", "ark:small.ark"], ["ark:small.ark", "ark:back.ark"]):
        subprocess.run([kaldi("copy-feats"), *words], cwd=tmp_path, check=True)
    assert b"\0BCM" in (tmp_path / "small.ark").read_bytes()
    assert_same(dict(read_archive(tmp_path / "small.ark")), dict(read_archive(tmp_path / "back.ark")), 1e-5)


def test_pickles_and_commands_never_run(tmp_path):
    marker = tmp_path / "ran"

    class Touch:
        def __reduce__(self):
            return marker.touch, ()

    ark, scp = tmp_path / "a.ark", tmp_path / "a.scp"
    ark.write_bytes(b"a PKL" + pickle.dumps(Touch()))
    with pytest.raises(KaeError, match="'a': is not a matrix"):
        list(read_archive(ark))
    for value in (f"{ark}:2", f"touch {marker} |", f"touch {marker} |:0"):
        scp.write_text(f"a {value}\n")
        with pytest.raises(KaeError, match=r"a\.scp:1: "):
            read_scp(scp)["a"]
    assert not marker.exists()


def test_a_failed_write_leaves_the_old_archive(tmp_path):
    ark, scp = tmp_path / "a.ark", tmp_path / "a.scp"
    write_archive(ark, scp, MATRICES.items())
    for key in ("a", "two words"):
        with pytest.raises(KaeError):
            write_archive(ark, scp, [("a", INTS["a"]), (key, INTS["a"])])
    assert_same(read_scp(scp), MATRICES, 0)


def test_every_truncation_is_noticed(tmp_path):
    ark = tmp_path / "a.ark"
    for array in (MATRICES["one-row"], VECTORS["a"], INTS["a"]):
        write_archive(ark, None, [("a", array)])
        whole = ark.read_bytes()
        for length in range(1, len(whole)):
            ark.write_bytes(whole[:length])
            with pytest.raises(KaeError):
                list(read_archive(ark))


OPENINGS = [b"", b" [", b" [\n 1 2\n", b"\0B\4", *(b"\0B%s " % kind for kind in b"FM DM FV CM CM2 CM3".split())]


@given(
    st.sampled_from(OPENINGS),
    st.lists(
        st.sampled_from([b"\4", b"\0\0\0\0", b"\1\0\0\0", b"\xff\xff\xff\x7f", b"]", b" 1e99"]) | st.binary(max_size=4)
    ),
)
def test_any_bytes_give_arrays_or_a_message(tmp_path_factory, opening, rest):
    ark = tmp_path_factory.getbasetemp() / "fuzzed.ark"
    ark.write_bytes(b"key " + opening + b"".join(rest))
    try:
        assert all(array.ndim in (1, 2) for _, array in read_archive(ark))
    except KaeError as error:
        assert str(error).startswith(f"{ark}: ")


def ranged(tmp_path, ranges, array=MATRICES["b"]):
    write_archive(tmp_path / "a [1].ark", tmp_path / "whole.scp", [("first", array * 2), ("second", array)])
    place = (tmp_path / "whole.scp").read_text().splitlines()[1].removeprefix("second ")
    (tmp_path / "cut.scp").write_text("".join(f"u{n} {place}[{text}]\n" for n, text in enumerate(ranges)))
    return read_scp(tmp_path / "cut.scp")


RANGES = {"0:9": np.s_[:10], "5:5,1:2": np.s_[5:6, 1:3], ":,3:3": np.s_[:, 3:], "20:32": np.s_[20:]}


def test_ranges_include_both_ends(tmp_path):
    ranges = RANGES | {",0:1": np.s_[:, :2]}
    index = ranged(tmp_path, ranges)
    index["u0"][:] = 0  # which must not reach the other ranges of that matrix
    assert_same(index, {f"u{n}": MATRICES["b"][part] for n, part in enumerate(ranges.values())}, 0)
    assert ranged(tmp_path, ["1:1"], VECTORS["a"])["u0"].tolist() == [2]


def test_kaldi_cuts_the_same_ranges(kaldi, tmp_path):
    write_archive(tmp_path / "a.ark", None, [("a", MATRICES["b"])])
    (tmp_path / "cut.scp").write_text("".join(f"u{n} {tmp_path}/a.ark:2[{text}]\n" for n, text in enumerate(RANGES)))
    subprocess.run([kaldi("copy-feats"), "scp:cut.scp", "ark:k.ark"], cwd=tmp_path, check=True)
    assert_same(read_scp(tmp_path / "cut.scp"), dict(read_archive(tmp_path / "k.ark")), 0)


@pytest.mark.parametrize("text", ["", "5", "9:0", "0:33", "30:31", "-1:4", "0:9,0:4", "0:1,0:1,0:1"])
def test_a_range_outside_its_matrix_is_refused(tmp_path, text):
    with pytest.raises(KaeError, match=r"cut\.scp:1: .* 30 by 4"):
        ranged(tmp_path, [text])["u0"]
