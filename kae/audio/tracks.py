"""Chooses among the audio tracks of a container."""

from collections.abc import Sequence
from typing import Any

import av

from kae.errors import KaeError
from kae.messages import listed, log

_CAMERA_FORMATS = {"mxf", "mov"}
_MOST_LISTED = 8


def describe_tracks(container: Any) -> list[dict[str, Any]]:
    """`heard` marks those that kae takes unless it is told otherwise."""
    tracks = list(container.streams.audio)
    heard = _usual(container, tracks) if tracks else []
    return [
        {
            "track": number,
            "codec": track.codec_context.codec.canonical_name if track.codec_context else None,
            "rate": track.codec_context.sample_rate if _is_decodable(track) else None,
            "channels": track.codec_context.layout.nb_channels if _is_decodable(track) else None,
            "layout": track.codec_context.layout.name if _is_decodable(track) else None,
            "language": _language(track) or None,
            "title": track.metadata.get("title") or track.metadata.get("name"),
            "heard": track in heard,
        }
        for number, track in enumerate(tracks)
    ]


def choose_tracks(container: Any, number: int | None, name: str) -> list[Any]:
    """One track, or the mono tracks that are the channels of one recording. None takes the file's default."""
    tracks = list(container.streams.audio)
    if not tracks:
        raise KaeError(f"{name}: has no audio track")
    if number is not None and not 0 <= number < len(tracks):
        raise KaeError(f"{name}: has no audio track {number}; it has {len(tracks)}, counted from 0")
    chosen = _usual(container, tracks) if number is None else [tracks[number]]
    if not _is_decodable(chosen[0]):
        raise KaeError(f"{name}: its audio is damaged, or in a codec that FFmpeg cannot decode")
    if number is not None:
        return chosen
    if others := [track for track in tracks if track not in chosen]:
        heard, unheard = _listed(chosen, tracks), _listed(others, tracks)
        log.warning("%s: heard audio %s and not %s; --track chooses another", name, heard, unheard)
    return chosen


def _usual(container: Any, tracks: Sequence[Any]) -> list[Any]:
    main, from_camera = min(tracks, key=_rank), container.format.name.split(",")[0] in _CAMERA_FORMATS
    return _channels_with(main, tracks) if from_camera and _is_decodable(main) else [main]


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
