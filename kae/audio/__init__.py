"""Audio from files, videos and pipes, as blocks of mono float32 samples."""

from kae.audio.conditioner import Conditioner
from kae.audio.decoder import AudioInfo
from kae.audio.recordings import MEDIA_SUFFIXES, Recording, find_recordings, media_files
from kae.audio.sources import STDIN, ArchiveEntry, ShellCommand, Source, file_status
from kae.audio.stream import AudioOptions, AudioStream, open_audio, probe, read_audio, write_audio

__all__ = [
    "MEDIA_SUFFIXES",
    "STDIN",
    "ArchiveEntry",
    "AudioInfo",
    "AudioOptions",
    "AudioStream",
    "Conditioner",
    "Recording",
    "ShellCommand",
    "Source",
    "file_status",
    "find_recordings",
    "media_files",
    "open_audio",
    "probe",
    "read_audio",
    "write_audio",
]
