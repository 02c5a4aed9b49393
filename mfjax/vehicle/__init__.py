"""The tire in a vehicle: pure functions of pytrees, in SI units and ISO axes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
