"""Timelines for editing programs: a recording with a marker for each event, or the cuts of a reel."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar
from xml.etree import ElementTree

from kae.errors import KaeError
from kae.events import Event, in_time_order
from kae.labels.base import UNLABELLED, Renderer, Style, Timeline, confidence_text, one_line
from kae.labels.colours import colour_of, family_of
from kae.labels.spreadsheets import csv_row, guarded
from kae.labels.subtitles import clock_text
from kae.spans.timecode import Timecode

_OTIO = "otio_json"
_USUAL_SIZE = "1920x1080"
_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")

Cut = tuple[str, Timeline, Event]  # a recording, and a span of it


def require_editors(adapter: str = _OTIO) -> Any:
    """OpenTimelineIO, if it is there with that adapter."""
    with suppress(ModuleNotFoundError):
        import opentimelineio

        if adapter == _OTIO or adapter in opentimelineio.adapters.available_adapter_names():
            return opentimelineio
    raise KaeError("this format needs OpenTimelineIO and its adapters: pip install 'kae[editors]'")


def timeline_text(timeline: Any, adapter: str = _OTIO) -> str:
    return str(require_editors(adapter).adapters.write_to_string(timeline, adapter))


def _printable(text: str) -> str:
    return _NOT_XML.sub("\ufffd", one_line(text))


def _note(event: Event) -> str:
    return confidence_text(event) and f"confidence {confidence_text(event)}"


def _frames(timecode: Timecode, timeline: Timeline, events: Sequence[Event]) -> int:
    """Of the whole recording."""
    return max([1, timecode.frame_at(timeline.duration or 0), *(sum(timecode.frames_of(e)) for e in events)])


def _picture_size(name: str, timeline: Timeline) -> dict[str, str]:
    """Which a sequence must state, even one that has only sound."""
    size = None
    if timeline.frame_rate and Path(name).is_file():
        from kae.audio.description import describe_recording  # which brings FFmpeg

        with suppress(KaeError):
            size = describe_recording(name)["picture"]
    return dict(zip(("width", "height"), (size or _USUAL_SIZE).split("x"), strict=True))


def _span(timecode: Timecode, first: int, length: int) -> Any:
    time, rate = require_editors().opentime, float(timecode.frame_rate)
    return time.TimeRange(time.RationalTime(first, rate), time.RationalTime(length, rate))


def _xml_timecode(timecode: Timecode) -> dict[str, Any]:
    return {"timecode": {"displayformat": "DF" if timecode.dropped else "NDF"}}


def timeline_of(title: str, cuts: Sequence[Cut]) -> Any:
    """An OpenTimelineIO timeline of the cuts, end to end, with sound and, if any has it, picture."""
    schema = require_editors().schema
    picture, sound = (
        schema.Track(kind[0] + "1", kind=kind) for kind in (schema.TrackKind.Video, schema.TrackKind.Audio)
    )
    for name, timeline, cut in cuts:
        timecode = Timecode(timeline)
        first, length = timecode.frames_of(cut)
        used = _span(timecode, timecode.first_frame + first, length)
        whole = _span(timecode, timecode.first_frame, _frames(timecode, timeline, [cut]))
        for track in (picture, sound):
            media = schema.ExternalReference(
                Path(name).absolute().as_uri(), whole, {"fcp_xml": _xml_timecode(timecode)}
            )
            media.name = _printable(Path(name).name)
            # Two clips that were wholly alike would be written as one in Premiere's XML.
            facts = {"fcp_xml": {"sourcetrack": {"mediatype": track.kind.lower(), "trackindex": "1"}}}
            clip = schema.Clip(_printable(cut.label), media, used, facts)
            track.append(clip if track is sound or timeline.frame_rate else schema.Gap(duration=used.duration))
    return schema.Timeline(_printable(title), [picture, sound] if any(t.frame_rate for _, t, _ in cuts) else [sound])


class Otio(Renderer):
    suffix = ".otio"
    needs_timecode = True
    adapter: ClassVar[str] = _OTIO

    def __init__(self, style: Style) -> None:
        super().__init__(style)
        require_editors(self.adapter)

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        timecode, events, title = Timecode(timeline), in_time_order(events), Path(name).name
        whole = Event(0, float(_frames(timecode, timeline, events) / timecode.frame_rate), title)
        edit = timeline_of(title, [(name, timeline, whole)])
        edit.global_start_time = _span(timecode, timecode.first_frame, 0).start_time
        screen = {"video": {"format": {"samplecharacteristics": _picture_size(name, timeline)}}}
        edit.metadata["fcp_xml"] = _xml_timecode(timecode) | {"media": screen}
        for event in events:
            colour, span = colour_of(event.label, self.style.vocabulary), _span(timecode, *timecode.frames_of(event))
            facts = {"fcp_xml": {"comment": _note(event), "pproColor": str(colour.premiere)}}
            marker = require_editors().schema.Marker(
                _printable(event.label or UNLABELLED), span, colour.name.upper(), facts
            )
            marker.comment = _note(event)
            edit.tracks.markers.append(marker)
        yield timeline_text(edit, self.adapter)


class Premiere(Otio):
    """Final Cut Pro 7's XML, which Premiere imports."""

    suffix = ".xml"
    adapter = "fcp_xml"


class FinalCut(Renderer):
    """OpenTimelineIO's adapter for this format loses the frame rates 23.976 and 29.97, and fails on an apostrophe.

    Final Cut's markers have no colours, so each event is also a range with its family as a keyword.
    """

    suffix = ".fcpxml"
    needs_timecode = True

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        timecode, events, title = Timecode(timeline), in_time_order(events), _printable(Path(name).name)
        add = ElementTree.SubElement

        def seconds(frames: int) -> str:
            return "{}/{}s".format(*(frames / Fraction(timecode.frame_rate)).as_integer_ratio())

        def span(first: int, length: int) -> dict[str, str]:
            return {"start": seconds(timecode.first_frame + first), "duration": seconds(length)}

        whole = span(0, _frames(timecode, timeline, events))
        counting = {"format": "r1", "tcFormat": "DF" if timecode.dropped else "NDF"}
        root = ElementTree.Element("fcpxml", version="1.8")
        resources = add(root, "resources")
        add(resources, "format", _picture_size(name, timeline), id="r1", frameDuration=seconds(1))
        kinds = {"hasAudio": "1"} | ({"hasVideo": "1", "format": "r1"} if timeline.frame_rate else {})
        add(resources, "asset", whole | kinds, id="r2", name=title, src=Path(name).absolute().as_uri())
        project = add(add(add(root, "library"), "event", name=title), "project", name=title)
        sequence = add(project, "sequence", counting, duration=whole["duration"], tcStart=whole["start"])
        clip = add(add(sequence, "spine"), "asset-clip", whole | counting, ref="r2", name=title, offset=whole["start"])
        for event in events:
            place = span(*timecode.frames_of(event))
            add(clip, "marker", place, value=_printable(event.label or UNLABELLED), note=_note(event))
            if family := family_of(event.label, self.style.vocabulary):
                add(clip, "keyword", place, value=_printable(family))
        ElementTree.indent(root)
        yield f'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE fcpxml>\n{ElementTree.tostring(root, "unicode")}\n'


class Reaper(Renderer):
    """The list that its Region/Marker Manager imports. Only regions have a length."""

    suffix = ".csv"

    def head(self) -> str:
        return "#,Name,Start,End,Length,Color\n"

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        for number, event in enumerate(events, 1):
            times = (clock_text(seconds, ".") for seconds in (event.onset, event.offset, event.duration))
            label, colour = guarded(one_line(event.label or UNLABELLED)), colour_of(event.label, self.style.vocabulary)
            yield csv_row([f"R{number}", label, *times, colour.rgb])
