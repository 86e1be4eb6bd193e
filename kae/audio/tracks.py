"""Chooses among the audio tracks of a container."""

from collections.abc import Sequence
from typing import Any

import av

from kae.errors import KaeError
from kae.messages import listed, log

_CAMERA_FORMATS = {"mxf", "mov"}
_MOST_LISTED = 8


def choose_tracks(container: Any, number: int | None, name: str) -> list[Any]:
    """One track, or the mono tracks that are the channels of one recording. None takes the file's default."""
    tracks = list(container.streams.audio)
    if not tracks:
        raise KaeError(f"{name}: has no audio track")
    if number is not None and not 0 <= number < len(tracks):
        raise KaeError(f"{name}: has no audio track {number}; it has {len(tracks)}, counted from 0")
    main = min(tracks, key=_rank) if number is None else tracks[number]
    if not _is_decodable(main):
        raise KaeError(f"{name}: its audio is damaged, or in a codec that FFmpeg cannot decode")
    if number is not None:
        return [main]
    from_camera = container.format.name.split(",")[0] in _CAMERA_FORMATS
    chosen = _channels_with(main, tracks) if from_camera else [main]
    if others := [track for track in tracks if track not in chosen]:
        heard, unheard = _listed(chosen, tracks), _listed(others, tracks)
        log.warning("%s: heard audio %s and not %s; --track chooses another", name, heard, unheard)
    return chosen


def _rank(track: Any) -> tuple[bool, bool, bool]:
    kinds = av.stream.Disposition
    is_extra = bool(track.disposition & (kinds.comment | kinds.visual_impaired))
    return not _is_decodable(track), not _is_default(track), is_extra


def _channels_with(main: Any, tracks: Sequence[Any]) -> list[Any]:
    """Alternatives differ in language, or are compressed with one flagged as default, or have a later one flagged."""
    if main.codec_context.layout.nb_channels > 1:
        return [main]
    alike = [track for track in tracks if _is_decodable(track) and _kind(track) == _kind(main)]
    is_pcm = main.codec_context.name.startswith("pcm_")
    return alike if (is_pcm and main is alike[0]) or all(map(_is_default, alike)) else [main]


def _kind(track: Any) -> tuple[object, ...]:
    codec = track.codec_context
    return codec.layout.nb_channels, codec.sample_rate, codec.format.packed.name, _language(track)


def _is_decodable(track: Any) -> bool:
    codec = track.codec_context
    return bool(codec and codec.sample_rate and codec.format)


def _is_default(track: Any) -> bool:
    return bool(track.disposition & av.stream.Disposition.default)


def _language(track: Any) -> str:
    language = track.metadata.get("language", "und")
    return language if language != "und" and language.isprintable() else ""


def _listed(some: Sequence[Any], tracks: Sequence[Any]) -> str:
    names = [f"{tracks.index(track)} ({_language(track)})".removesuffix(" ()") for track in some]
    return f"track{'s' if len(some) > 1 else ''} {listed(names, _MOST_LISTED)}"
