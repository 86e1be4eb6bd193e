"""Label files: reading and writing every format, and matching the recordings that they name."""

import lazy_loader

# A command that only writes labels need not wait for all the readers.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
