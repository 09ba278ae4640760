from types import SimpleNamespace

from x2w_proto import clock


def test_deadlines_are_absolute_and_beats_missed_in_a_stall_are_skipped(monkeypatch):
    now = SimpleNamespace(s=100.0004)

    def sleep_until(_clock, _flags, deadline, _left):
        now.s = max(now.s, deadline._obj.seconds + deadline._obj.nanoseconds / 1e9 + 0.0002)

    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: now.s, CLOCK_MONOTONIC=1))
    monkeypatch.setattr(clock.ctypes, "CDLL", lambda _: SimpleNamespace(clock_nanosleep=sleep_until))
    metronome, beats = clock.Metronome(1000), []
    for work_s in (0.0003, 0.0071, 0.0003, 0.0003, 0.0):
        beats.append(metronome.wait())
        now.s += work_s
    assert beats == [100.001, 100.002, 100.009, 100.01, 100.011]
