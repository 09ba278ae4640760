"""The operator's console: a page for a laptop, a tablet or a headset, which the runtime sees as one device."""

from x2w_runtime.console.device import Console

__all__ = ["Console"]
