"""The lengths that the frames of bare streams state in their headers."""

# Bit rates in kb/s, by their codes.
_MPEG1_RATES = {
    1: (0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448, 0),
    2: (0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 0),
    3: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
}
_MPEG2_LAYER1_RATES = (0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256, 0)
_MPEG2_RATES = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_AC3_RATES = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 448, 512, 576, 640)

_AC3_SYNC = b"\x0b\x77"
_DTS_SYNC = b"\x7f\xfe\x80\x01"
_DTS_EXTENSION_SYNC = b"\x64\x58\x20\x25"
_HEADER_BYTES = 8


def is_one_frame(data: bytes, format_name: str) -> bool:
    """Whether a packet is just a frame, or a frame and its extensions."""
    if len(data) < _HEADER_BYTES:
        return False
    size = FRAME_BYTES[format_name](data)
    return size == len(data) or (size > 0 and data.startswith((_AC3_SYNC, _DTS_EXTENSION_SYNC), size))


def _mpeg_bytes(header: bytes) -> int:
    version, layer, rate_code = header[1] >> 3 & 3, 4 - (header[1] >> 1 & 3), header[2] >> 2 & 3
    if header[0] != 0xFF or header[1] < 0xE0 or version == 1 or layer == 4 or rate_code == 3:
        return 0
    is_mpeg1 = version == 3
    bit_rates = _MPEG1_RATES[layer] if is_mpeg1 else _MPEG2_LAYER1_RATES if layer == 1 else _MPEG2_RATES
    bit_rate, padding = 1000 * bit_rates[header[2] >> 4], header[2] >> 1 & 1
    rate = (44100, 48000, 32000)[rate_code] // {3: 1, 2: 2, 0: 4}[version]
    if layer == 1:
        return 4 * (12 * bit_rate // rate + padding)
    return (144 if is_mpeg1 or layer == 2 else 72) * bit_rate // rate + padding


def _adts_bytes(header: bytes) -> int:
    is_header = header[0] == 0xFF and header[1] & 0xF6 == 0xF0
    return int.from_bytes(header[3:6], "big") >> 5 & 0x1FFF if is_header else 0


def _ac3_bytes(header: bytes) -> int:
    if not header.startswith(_AC3_SYNC):
        return 0
    if header[5] >> 3 > 10:  # the version: E-AC-3
        return 2 * ((int.from_bytes(header[2:4], "big") & 0x7FF) + 1)
    rate_code, size_code = divmod(header[4], 64)
    if rate_code == 3 or size_code // 2 >= len(_AC3_RATES):
        return 0
    rate = (48000, 44100, 32000)[rate_code]
    return 2 * (96000 * _AC3_RATES[size_code // 2] // rate + (size_code % 2 if rate == 44100 else 0))


def _dts_bytes(header: bytes) -> int:
    return (int.from_bytes(header[5:8], "big") >> 4 & 0x3FFF) + 1 if header.startswith(_DTS_SYNC) else 0


FRAME_BYTES = {"mp3": _mpeg_bytes, "aac": _adts_bytes, "ac3": _ac3_bytes, "eac3": _ac3_bytes, "dts": _dts_bytes}
