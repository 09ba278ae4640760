"""Python imports this at start-up where this folder is on PYTHONPATH. It puts a double under a camera's process."""

import sys

if "x2w_hw.cameras.capture" in sys.orig_argv:
    if '"kind":"realsense"' in sys.orig_argv[-2]:
        import software_realsense

        software_realsense.install()
    if '"kind":"usb"' in sys.orig_argv[-2]:
        import v4l2_capture

        v4l2_capture.install()
