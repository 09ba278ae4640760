"""The four commands: options, wiring, progress and error display."""
